description: An argument that a double cannot hold goes back to the model unchanged.
tags: [arguments, numbers]
requires: [bash]
own_tools: any
prompt: Look up the order.
model:
  - calls: [{tool: bash, args: {command: echo found, order: 9007199254740993}}]
  - text: It is found.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
