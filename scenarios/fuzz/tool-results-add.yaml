description: "Found by parity fuzz. The agents differed at tool_calls[0].result."
tags: [fuzz]
prompt: Go.
model:
  - calls: [{tool: add, args: {b: "2", a: -7}}]
  - text: Done.
