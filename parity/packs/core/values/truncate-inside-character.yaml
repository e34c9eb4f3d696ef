description: Long output of four-byte characters, at two offsets, so that any limit falls inside one.
tags: [long-output, unicode]
requires: [bash]
files:
  parity-pack-faces.awk: |
    BEGIN { printf "%s", lead; for (i = 0; i < 30000; i++) printf "😀"; print lead }
prompt: Print the faces.
model:
  - calls: [{tool: bash, args: {command: awk -f parity-pack-faces.awk}}]
  - calls: [{tool: bash, args: {command: awk -v lead=x -f parity-pack-faces.awk}}]
  - text: That is a lot of faces.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
