description: Each of the agent's tools is called with an argument that it does not have.
tags: [arguments, failure]
requires: ["*"]
own_tools: {use: each, spoil: extra}
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: send the prompt to the model
  model_saw: ["Try your tools."]
