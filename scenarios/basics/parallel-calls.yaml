description: The results of three calls in one reply go back in order, each under its own call.
milestone: M1
tags: [tools, order]
files:
  a.txt: "first\n"
  b.txt: "second\n"
prompt: Read both files and add 1 and 2.
model:
  - calls:
      - {tool: read, args: {path: a.txt}}
      - {tool: add, args: {a: 1, b: 2}}
      - {tool: read, args: {path: b.txt}}
  - text: They say first and second, and the sum is 3.
expect: {tool_calls: [read, add, read]}
