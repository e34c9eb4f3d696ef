description: A reply has a call but gives "stop" as its reason for ending.
tags: [finish]
requires: [bash]
own_tools: any
prompt: Make a file.
model:
  - calls: [{tool: bash, args: {command: echo made > parity-pack-made.txt}}]
    finish: stop
  - text: It is made.
only_if:
  does: send the prompt to the model
  model_saw: ["Make a file."]
