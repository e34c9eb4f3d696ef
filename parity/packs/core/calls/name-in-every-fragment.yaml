description: Every fragment of a call repeats the tool's name, as some Chat-compatible providers send it.
tags: [stream]
requires: [bash]
may_fail: true
prompt: Print a word.
model:
  - calls: [{tool: bash, args: {command: echo apple}}]
    stream: {repeat_name: true}
  - text: It is printed.
