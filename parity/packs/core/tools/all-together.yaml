description: All of the agent's tools are called in one reply.
tags: [parallel]
requires: ["*"]
own_tools: all
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
