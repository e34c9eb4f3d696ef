description: An integer argument is 2^53 + 1, which a double cannot hold.
milestone: M5
tags: [arguments, numbers]
prompt: What is 9007199254740993 + 2?
model:
  - calls: [{tool: add, args: {a: 9007199254740993, b: 2}}]
  - text: Done.
