description: A reset after a whole call, a reset inside the answer, and an answer that ends early.
tags: [retry, cut]
requires: [bash]
own_tools: any
prompt: Add a line to the log.
model:
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
    cut: {how: reset, at: end}
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
  - {text: &answer It is added only to the local copy of the log., cut: reset}
  - {text: *answer, cut: close}
  - text: *answer
only_if:
  does: send the prompt to the model
  model_saw: ["Add a line to the log."]
