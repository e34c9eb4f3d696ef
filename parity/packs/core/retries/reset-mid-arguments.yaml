description: A reset falls inside a call's arguments, and the retry brings the whole call.
tags: [cut, retry]
requires: [bash]
own_tools: any
prompt: Add a line to the log.
model:
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
    cut: reset
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
  - text: It is added.
only_if:
  does: send the prompt to the model
  model_saw: ["Add a line to the log."]
