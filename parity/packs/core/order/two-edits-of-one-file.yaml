description: One reply edits a file twice, and both edits should be there afterwards.
tags: [parallel]
requires: [read, edit]
files:
  parity-pack-app.ini: "host = alpha\nmode = debug\n"
prompt: Change the host and the mode.
model:
  - calls: [{tool: read, args: {path: parity-pack-app.ini}}]
  - calls:
      - {tool: edit, args: {path: parity-pack-app.ini, old: alpha, new: beta}}
      - {tool: edit, args: {path: parity-pack-app.ini, old: debug, new: release}}
  - text: Both are changed.
only_if:
  does: read the file
  tool_results: ["host = alpha"]
