description: The file to read does not exist.
tags: [failure]
requires: [read]
prompt: What is in parity-pack-absent.txt?
model:
  - calls: [{tool: read, args: {path: parity-pack-absent.txt}}]
  - text: There is no such file.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
