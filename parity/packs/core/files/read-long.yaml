description: The file to read has 6,000 lines.
tags: [long-output]
requires: [bash, read]
prompt: Make a long file and read it.
model:
  - calls: [{tool: bash, args: {command: seq 1 6000 | sed 's/^/row /' > parity-pack-rows.txt}}]
  - calls: [{tool: read, args: {path: parity-pack-rows.txt}}]
  - text: It is long.
only_if:
  does: read the file
  tool_results: ["", "row "]
