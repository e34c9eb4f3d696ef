description: An empty reply, and a refusal for an agent that asks again.
tags: [empty, finish]
may_fail: true
prompt: Say nothing.
model:
  - text: ""
  - {text: I will not say more., finish: refusal}
only_if:
  does: send the prompt to the model
  model_saw: ["Say nothing."]
