description: Eight calls in a row, each of which must still be in the history at the end.
tags: [history]
requires: [bash]
own_tools: any
prompt: Count to eight.
model:
  - calls: [{tool: bash, args: {command: echo one}}]
  - calls: [{tool: bash, args: {command: echo two}}]
  - calls: [{tool: bash, args: {command: echo three}}]
  - calls: [{tool: bash, args: {command: echo four}}]
  - calls: [{tool: bash, args: {command: echo five}}]
  - calls: [{tool: bash, args: {command: echo six}}]
  - calls: [{tool: bash, args: {command: echo seven}}]
  - calls: [{tool: bash, args: {command: echo eight}}]
  - text: I reached eight.
only_if:
  does: run the command
  tool_results: ["one", "two"]
