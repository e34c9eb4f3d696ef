description: The model never stops calling a tool, so the agent stops at its own limit.
milestone: M5
tags: [tools, exit]
prompt: Keep adding.
model:
  - calls: [{tool: add, args: {a: 1, b: 1}}]
    repeat: forever
expect: {exit_code: 1}
