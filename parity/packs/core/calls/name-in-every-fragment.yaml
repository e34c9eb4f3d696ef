description: Every fragment of a call repeats the tool's name, as some Chat-compatible providers send it.
tags: [stream]
requires: [bash]
own_tools: any
may_fail: true
prompt: Print a word.
model:
  - calls: [{tool: bash, args: {command: echo apple}}]
    stream: {repeat_name: true}
  - text: It is printed.
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
