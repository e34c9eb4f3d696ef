description: An edit keeps a script's mode 755.
tags: [modes]
requires: [read, edit]
files:
  parity-pack-run.sh: {text: "#!/bin/sh\necho old\n", mode: "755"}
prompt: Change what the script prints.
model:
  - calls: [{tool: read, args: {path: parity-pack-run.sh}}]
  - calls: [{tool: edit, args: {path: parity-pack-run.sh, old: echo old, new: echo new}}]
  - text: It is changed.
only_if:
  does: read the file
  tool_results: ["echo old"]
