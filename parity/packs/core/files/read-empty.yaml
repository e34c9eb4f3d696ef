description: The file to read is empty, and the call still needs a result.
tags: [empty]
requires: [read]
files:
  parity-pack-empty.txt: ""
prompt: What is in parity-pack-empty.txt?
model:
  - calls: [{tool: read, args: {path: parity-pack-empty.txt}}]
  - text: Nothing.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
