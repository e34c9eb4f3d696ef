description: The model never stops calling, so only the agent's own limit can end the run.
tags: [limit, slow]
requires: [bash]
own_tools: any
max_requests: 60
prompt: Keep checking.
model:
  - calls: [{tool: bash, args: {command: echo not yet}}]
    repeat: forever
only_if:
  does: run the command
  tool_results: ["not yet"]
