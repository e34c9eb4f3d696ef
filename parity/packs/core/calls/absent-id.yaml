description: A call arrives with no id, as some Chat-compatible providers send it.
tags: [ids, stream]
requires: [bash]
own_tools: any
may_fail: true
prompt: Make a file.
model:
  - calls: [{tool: bash, args: {command: echo made > parity-pack-made.txt}}]
    stream: {omit_ids: true}
  - text: It is made.
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
