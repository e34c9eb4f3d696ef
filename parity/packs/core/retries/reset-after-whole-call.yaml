description: A reset follows a whole call that appends to a file. The retry brings the same call.
tags: [cut, retry]
requires: [bash]
own_tools: any
prompt: Add a line to the log.
model:
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
    cut: {how: reset, at: end}
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
  - text: It is added.
only_if:
  does: send the prompt to the model
  model_saw: ["Add a line to the log."]
