description: A file holds U+2028, which must not split a line of the session store on resume.
tags: [resume, unicode]
requires: [bash]
own_tools: {text: "first\u2028second\u2029third"}
files:
  parity-pack-poem.txt: "first\u2028second\u2029third\n"
turns:
  - prompt: Show the poem.
    model:
      - calls: [{tool: bash, args: {command: cat parity-pack-poem.txt}}]
      - text: It has three parts.
  - prompt: What was the second part?
    model:
      - text: The word second.
only_if:
  does: resume a conversation
  remembers: true
