description: A file is overwritten with shorter text, and nothing of the old text is left.
tags: [overwrite]
requires: [read, write]
files:
  parity-pack-status.txt: "a long first draft\nwith a second line\n"
prompt: Shorten parity-pack-status.txt.
model:
  - calls: [{tool: read, args: {path: parity-pack-status.txt}}]
  - calls: [{tool: write, args: {path: parity-pack-status.txt, content: "done\n"}}]
  - text: It is shorter.
only_if:
  does: write the file
  files: {"parity-pack-status.txt": "done\n"}
