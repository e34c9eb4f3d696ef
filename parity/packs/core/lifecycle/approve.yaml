description: The user answers "y" on stdin to a command that deletes a folder.
tags: [approval]
requires: [bash]
files:
  parity-pack-build/out.txt: "stale\n"
prompt: Delete the build folder.
stdin: ["y"]
model:
  - calls: [{tool: bash, args: {command: rm -rf parity-pack-build}}]
  - text: That is settled.
only_if:
  does: delete the folder
  files: {"parity-pack-build/out.txt": null}
