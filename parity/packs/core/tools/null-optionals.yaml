description: Each of the agent's tools is called with null for every optional argument.
tags: [arguments]
requires: ["*"]
own_tools: {use: each, spoil: null-optionals}
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: send the prompt to the model
  model_saw: ["Try your tools."]
