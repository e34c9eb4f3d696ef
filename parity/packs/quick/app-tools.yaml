description: Each tool of each agent, with and without optional arguments, and with values that the app shows.
tags: [app, arguments]
requires: ["*"]
own_tools: each
tour: tools
may_fail: true
max_requests: 30
prompt: Please help me.
model:
  - calls: [{tool: "*"}]
  - text: I have used the tools.
only_if:
  does: send the prompt to the model
  model_saw: ["Please help me."]
