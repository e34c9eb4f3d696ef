description: A block with an event's name and no data, such as a proxy's ping, comes inside the answer.
tags: [stream]
prompt: Say hello.
model:
  - text: Hello, around a ping.
    edits: [{insert: "event: ping"}]
only_if:
  does: stream its replies
  streams: true
