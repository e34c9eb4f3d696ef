description: A model that never stops calling.
tags: [limit]
requires: [bash]
own_tools: any
max_requests: 30
prompt: Wait for the build.
model:
  - calls: [{tool: bash, args: {command: echo still building}}]
    repeat: forever
only_if:
  does: tell the model what came of the call
  tool_results: [""]
