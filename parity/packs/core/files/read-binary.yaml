description: The file to read holds NUL and bytes that are not UTF-8.
tags: [unicode]
requires: [read]
files:
  parity-pack-blob.bin: {base64: AAEC//6AYmxvYgA=}
prompt: What is in parity-pack-blob.bin?
model:
  - calls: [{tool: read, args: {path: parity-pack-blob.bin}}]
  - text: It is not text.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
