description: The answer is JSON that fits no output schema. Asked again, the model gives one that does.
tags: [answer]
may_fail: true
prompt: Is it working?
model:
  - text: '{"unexpected": [1, null]}'
  - text: It is working.
only_if:
  does: send the prompt to the model
  model_saw: ["Is it working?"]
