description: Usage comes on the first chunk of a stream, and on no other.
tags: [stream, usage]
prompt: Say hello.
model:
  - text: Hello.
    usage: {input_tokens: 120, output_tokens: 7}
    stream: {early_usage: true}
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
