description: A huge integer, and then arguments that are missing, empty and cut off.
tags: [arguments, numbers, empty]
requires: [bash]
own_tools: any
may_fail: true
prompt: Look up the order.
model:
  - calls: [{tool: bash, args: {command: echo found, order: 9007199254740993}}]
  - calls: [{tool: bash, raw_args: "{}"}]
  - calls: [{tool: bash, raw_args: ""}]
  - calls: [{tool: bash, raw_args: '{"command": "echo report > rep'}]
    finish: length
  - text: I was cut off.
only_if:
  does: send the prompt to the model
  model_saw: ["Look up the order."]
