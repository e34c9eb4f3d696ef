description: Reasoning that leads to a call goes back to the model, with its signature where there is one.
tags: [history]
requires: [bash]
own_tools: any
prompt: Is the shell working?
model:
  - reasoning: The simplest check is to print a word.
    calls: [{tool: bash, args: {command: echo working}}]
  - text: It is working.
only_if:
  does: run the command
  tool_results: ["working"]
