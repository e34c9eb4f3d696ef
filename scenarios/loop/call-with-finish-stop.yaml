description: A call runs although the finish reason is stop, as some providers send it.
milestone: M5
tags: [tools]
prompt: What is 2 + 3?
model:
  - calls: [{tool: add, args: {a: 2, b: 3}}]
    finish: stop
  - text: It is 5.
expect: {tool_calls: [add], final_text: It is 5.}
