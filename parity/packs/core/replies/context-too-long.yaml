description: After a call, the provider says that the conversation is too long.
tags: [failure, compaction]
requires: [bash]
own_tools: any
may_fail: true
prompt: Is it working?
model:
  - calls: [{tool: bash, args: {command: echo working}}]
  - error: context_length
  - text: So far it was checked, and it works.
  - text: It is working.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
