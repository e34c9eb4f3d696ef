description: Each of the agent's tools is called with the empty string for its arguments.
tags: [arguments, empty]
requires: ["*"]
own_tools: each
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*", raw_args: ""}]
  - text: I have tried them.
only_if:
  does: send the prompt to the model
  model_saw: ["Try your tools."]
