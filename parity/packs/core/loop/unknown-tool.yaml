description: The model calls a tool that the agent does not have.
tags: [failure]
prompt: What is the weather?
model:
  - calls: [{tool: parity-pack-forecast_weather, args: {city: Oslo}, offered: false}]
  - text: I cannot look that up.
only_if:
  does: send the prompt to the model
  model_saw: ["What is the weather?"]
