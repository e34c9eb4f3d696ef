description: An edit replaces two lines with nothing.
tags: [empty]
requires: [read, edit]
files:
  parity-pack-list.txt: "keep\ndrop one\ndrop two\nkeep too\n"
prompt: Remove the two middle lines.
model:
  - calls: [{tool: read, args: {path: parity-pack-list.txt}}]
  - calls: [{tool: edit, args: {path: parity-pack-list.txt, old: "drop one\ndrop two\n", new: ""}}]
  - text: They are removed.
only_if:
  does: read the file
  tool_results: ["drop one"]
