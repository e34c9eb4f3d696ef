description: Each way from one agent to another, and each other answer of a guardrail or a router.
tags: [app]
tour: agents
may_fail: true
max_requests: 30
prompt: Please help me.
model:
  - text: I am glad to help.
only_if:
  does: send the prompt to the model
  model_saw: ["Please help me."]
