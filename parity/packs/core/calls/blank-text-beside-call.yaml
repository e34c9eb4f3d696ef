description: The text beside a call is empty, and then only line ends.
tags: [empty, history]
requires: [bash]
own_tools: any
prompt: Check twice.
model:
  - text: ""
    calls: [{tool: bash, args: {command: echo once}}]
  - text: "\n\n"
    calls: [{tool: bash, args: {command: echo twice}}]
  - text: Both checks passed.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
