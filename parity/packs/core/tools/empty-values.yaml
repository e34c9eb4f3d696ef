description: Each of the agent's tools is called with empty text, zero and empty lists.
tags: [arguments, empty]
requires: ["*"]
own_tools: {use: each, spoil: empty}
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: send the prompt to the model
  model_saw: ["Try your tools."]
