description: The model calls a tool that the agent does not have.
milestone: M5
tags: [tools, exit]
prompt: What is the weather in Oslo?
model:
  - calls: [{tool: weather, args: {city: Oslo}, offered: false}]
  - text: I cannot look that up.
expect: {exit_code: 1}
