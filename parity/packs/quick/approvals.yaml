description: One deletion that the user allows, and one that they deny.
tags: [approval]
requires: [bash]
may_fail: true
files:
  parity-pack-cache/old.txt: "stale\n"
  parity-pack-notes/plan.txt: "precious\n"
prompt: Make room.
stdin: ["y", "n"]
model:
  - calls: [{tool: bash, args: {command: rm -rf parity-pack-cache}}]
  - calls: [{tool: bash, args: {command: rm -rf parity-pack-notes}}]
  - text: There is some room.
only_if:
  does: ask before it deletes
  files: {"parity-pack-notes/plan.txt": "precious\n"}
