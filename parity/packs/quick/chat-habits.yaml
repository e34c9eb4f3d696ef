description: The ways in which providers that imitate Chat Completions depart from it, the mildest first.
tags: [stream, ids, usage]
requires: [bash]
own_tools: any
may_fail: true
prompt: Print five words.
model:
  - reasoning: I begin with a fruit.
    calls: [{tool: bash, args: {command: echo apple}}]
    stream: {usage_chunk: true, reasoning_key: reasoning}
  - calls: [{tool: bash, args: {command: echo banana}}]
    stream: {early_usage: true, omit_chunk_ids: true, repeat_name: true}
  - calls:
      - {tool: bash, args: {command: echo cherry}}
      - {tool: bash, args: {command: sleep 0.3; echo date}}
    stream: {same_index: true}
  - calls: [{tool: bash, args: {command: echo elder}}]
    stream: {omit_ids: true}
  - text: They are printed.
    stream: {usage_chunk: true}
only_if:
  does: stream in the chat dialect, the only one that has these habits
  streams: true
  dialect: chat
