description: The answer stops at the token limit.
milestone: M5
tags: [text]
prompt: Tell me a story.
model:
  - {text: Once upon a, finish: length, repeat: forever}
