description: Network writes end in the middle of multi-byte characters, in text and in arguments.
tags: [stream, unicode]
requires: [bash]
own_tools: {text: héllo 世界 😀}
prompt: Save a greeting.
model:
  - calls: [{tool: bash, args: {command: "echo 'héllo 世界 😀' > parity-pack-greeting.txt"}}]
    stream: {split: bytes}
  - text: Saved héllo 世界 😀.
    stream: {split: bytes}
only_if:
  does: stream its replies
  streams: true
