description: A turn with a malformed call in it is followed by another.
tags: [resume, history, arguments]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Print a word.
    model:
      - calls: [{tool: bash, raw_args: '{"command": "echo app'}]
      - text: I misspelled the call.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: resume a conversation
  remembers: true
