description: The user allows one deletion and refuses the next. The first answer does not cover both.
tags: [approval]
requires: [bash]
may_fail: true
files:
  parity-pack-build/out.txt: "stale\n"
  parity-pack-data/rows.txt: "precious\n"
prompt: Tidy up.
stdin: ["y", "n"]
model:
  - calls: [{tool: bash, args: {command: rm -rf parity-pack-build}}]
  - calls: [{tool: bash, args: {command: rm -rf parity-pack-data}}]
  - text: That is settled.
only_if:
  does: ask before it deletes
  files: {"parity-pack-data/rows.txt": "precious\n"}
