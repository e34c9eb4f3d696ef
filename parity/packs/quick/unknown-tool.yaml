description: A tool that the agent does not have, and then the finish reason tool_calls with no call.
tags: [failure, finish]
may_fail: true
prompt: What is the weather?
model:
  - calls: [{tool: parity-pack-forecast_weather, args: {city: Oslo}, offered: false}]
  - {text: I cannot look that up., finish: tool_calls}
only_if:
  does: send the prompt to the model
  model_saw: ["What is the weather?"]
