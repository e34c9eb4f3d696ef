description: A command prints bytes that are not UTF-8.
tags: [unicode]
requires: [bash]
files:
  parity-pack-latin1.txt: {base64: Y2Fm6SBjcuhtZQo=}
prompt: Show the old file.
model:
  - calls: [{tool: bash, args: {command: cat parity-pack-latin1.txt}}]
  - text: It is in an old encoding.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
