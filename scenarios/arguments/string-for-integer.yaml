description: The model sends the string "2" for an integer argument.
milestone: M5
tags: [arguments, numbers]
prompt: What is 2 + 3?
model:
  - calls: [{tool: add, args: {a: "2", b: 3}}]
  - text: Done.
