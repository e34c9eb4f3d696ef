description: Both calls of one reply are run and answered.
tags: [parallel, smoke]
requires: [bash]
own_tools: any
prompt: Make two files.
model:
  - calls:
      - {tool: bash, args: {command: echo one > parity-pack-one.txt}}
      - {tool: bash, args: {command: sleep 0.3; echo two > parity-pack-two.txt}}
  - text: Both are made.
only_if:
  does: run both commands
  files: {"parity-pack-one.txt": "one\n", "parity-pack-two.txt": "two\n"}
