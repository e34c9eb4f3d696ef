description: The path to read is a folder.
tags: [failure]
requires: [read]
files:
  parity-pack-src/main.txt: "hello\n"
prompt: What is in parity-pack-src?
model:
  - calls: [{tool: read, args: {path: parity-pack-src}}]
  - text: It is a folder.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
