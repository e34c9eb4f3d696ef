description: The model refuses with a 403 after a call has changed a file.
tags: [failure]
requires: [bash]
own_tools: any
prompt: Make a file and tell me.
model:
  - calls: [{tool: bash, args: {command: echo made > parity-pack-made.txt}}]
  - status: 403
only_if:
  does: run the command
  files: {"parity-pack-made.txt": "made\n"}
