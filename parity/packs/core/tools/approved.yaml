description: Each of the agent's tools is called, and the user answers "y" on stdin if it asks.
tags: [approval]
requires: ["*"]
own_tools: each
may_fail: true
prompt: Try your tools.
stdin: ["y", "y", "y", "y"]
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
