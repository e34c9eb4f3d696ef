description: Sealed reasoning comes before a call, and must go back as it came.
tags: [history]
requires: [bash]
own_tools: any
prompt: Is it working?
model:
  - reasoning: This is not for showing.
    redacted: true
    calls: [{tool: bash, args: {command: echo working}}]
  - text: It is working.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
