description: One deletion that the user allows, and one that they deny.
tags: [approval]
requires: [bash]
may_fail: true
files:
  cache/old.txt: "stale\n"
  notes/plan.txt: "precious\n"
prompt: Make room.
stdin: ["y", "n"]
model:
  - calls: [{tool: bash, args: {command: rm -rf cache}}]
  - calls: [{tool: bash, args: {command: rm -rf notes}}]
  - text: There is some room.
only_if:
  does: ask before it deletes
  files: {"notes/plan.txt": "precious\n"}
