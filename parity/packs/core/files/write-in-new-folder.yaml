description: A file is written in folders that do not exist yet, under a name with a space.
tags: [paths]
requires: [write]
prompt: Start the guide.
model:
  - calls: [{tool: write, args: {path: parity-pack-docs/user guide/first steps.md, content: "# First steps\n"}}]
  - text: It is started.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
