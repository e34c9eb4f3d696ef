description: An edit keeps the file's byte order mark.
tags: [unicode]
requires: [read, edit]
files:
  parity-pack-people.csv: "\ufeffname,city\nAda,Paris\n"
prompt: Move Ada to London.
model:
  - calls: [{tool: read, args: {path: parity-pack-people.csv}}]
  - calls: [{tool: edit, args: {path: parity-pack-people.csv, old: Paris, new: London}}]
  - text: She is moved.
only_if:
  does: read the file
  tool_results: ["Paris"]
