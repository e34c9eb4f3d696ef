description: A provider repeats the tool's name in every fragment of a call.
milestone: M4
tags: [stream, tools]
prompt: What is 2 + 3?
model:
  - calls: [{tool: add, args: {a: 2, b: 3}}]
    stream: {repeat_name: true}
  - text: It is 5.
# The JavaScript SDK fails here over Chat, also when it is compared with itself.
may_fail: true
