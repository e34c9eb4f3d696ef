description: Two calls share index 0 and differ only by id, as some Chat-compatible providers send them.
tags: [parallel, stream]
requires: [bash]
own_tools: any
may_fail: true
prompt: Print two words.
model:
  - calls:
      - {tool: bash, args: {command: echo apple}}
      - {tool: bash, args: {command: sleep 0.3; echo banana}}
    stream: {same_index: true}
  - text: Both are printed.
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
