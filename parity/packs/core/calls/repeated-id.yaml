description: A later reply uses an earlier call's id again, as providers that count from 0 in each reply do.
tags: [ids]
requires: [bash]
own_tools: any
may_fail: true
prompt: Add two lines to the log.
model:
  - calls: [{tool: bash, id: call_0, args: {command: echo one >> parity-pack-log.txt}}]
  - calls: [{tool: bash, id: call_0, args: {command: echo two >> parity-pack-log.txt}}]
  - text: Both are added.
only_if:
  does: send the prompt to the model
  model_saw: ["Add two lines to the log."]
