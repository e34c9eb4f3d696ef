description: A call runs, and its result goes back to the model.
milestone: M1
tags: [tools]
prompt: What is 2 + 3?
model:
  - calls: [{tool: add, args: {a: 2, b: 3}}]
  - text: It is 5.
expect: {tool_calls: [add], final_text: It is 5.}
