description: Text that comes with a call stays in the history.
tags: [history]
requires: [bash]
own_tools: any
prompt: Is the shell working?
model:
  - text: Let me check.
    calls: [{tool: bash, args: {command: echo working}}]
  - text: It is working.
only_if:
  does: run the command
  tool_results: ["working"]
