description: The content to write is the empty string, which is not a missing argument.
tags: [arguments, empty]
requires: [write]
prompt: Make an empty marker file.
model:
  - calls: [{tool: write, args: {path: parity-pack-marker.txt, content: ""}}]
  - text: It is made.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
