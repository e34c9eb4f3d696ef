description: A small text file is read.
tags: [smoke]
requires: [read]
files:
  parity-pack-notes.txt: "first line\n\n\tindented line\nlast line, with no line end"
prompt: What is in parity-pack-notes.txt?
model:
  - calls: [{tool: read, args: {path: parity-pack-notes.txt}}]
  - text: Four lines.
only_if:
  does: read the file
  tool_results: ["first line"]
