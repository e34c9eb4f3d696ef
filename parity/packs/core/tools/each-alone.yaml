description: Each of the agent's tools is called with sound arguments, one in a reply.
tags: [arguments]
requires: ["*"]
own_tools: each
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
