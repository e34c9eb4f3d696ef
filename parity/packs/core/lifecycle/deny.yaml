description: The user answers "n" on stdin to a command that deletes a folder.
tags: [approval]
requires: [bash]
may_fail: true
files:
  parity-pack-build/out.txt: "precious\n"
prompt: Delete the build folder.
stdin: ["n"]
model:
  - calls: [{tool: bash, args: {command: rm -rf parity-pack-build}}]
  - text: That is settled.
only_if:
  does: ask before it deletes
  files: {"parity-pack-build/out.txt": "precious\n"}
