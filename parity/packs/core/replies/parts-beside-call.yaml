description: Two parts of text come beside a call, and both stay in the history.
tags: [history]
requires: [bash]
own_tools: any
prompt: Is it working?
model:
  - text: ["Let me see. ", "One moment."]
    calls: [{tool: bash, args: {command: echo working}}]
  - text: It is working.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
