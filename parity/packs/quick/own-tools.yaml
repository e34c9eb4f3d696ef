description: Each tool that both agents offer, with arguments made from its schema.
tags: [arguments]
requires: ["*"]
own_tools: each
may_fail: true
prompt: Use each tool once.
model:
  - calls: [{tool: "*"}]
  - text: I have used them.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
