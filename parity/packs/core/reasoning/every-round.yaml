description: Each round has its own reasoning, with whitespace at its ends that a signature covers.
tags: [history]
requires: [bash]
own_tools: any
prompt: Check twice.
model:
  - reasoning: "\nFirst I check once.\n\n"
    calls: [{tool: bash, args: {command: echo once}}]
  - reasoning: " Then I check again. "
    text: Once more.
    calls: [{tool: bash, args: {command: echo twice}}]
  - text: Both checks passed.
only_if:
  does: run the command
  tool_results: ["once", "twice"]
