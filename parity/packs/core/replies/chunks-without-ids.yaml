description: No chunk of a stream has an id.
tags: [stream, ids]
requires: [bash]
own_tools: any
prompt: Is it working?
model:
  - text: Let me check.
    calls: [{tool: bash, args: {command: echo working}}]
    stream: {omit_chunk_ids: true}
  - {text: It is working., stream: {omit_chunk_ids: true}}
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
