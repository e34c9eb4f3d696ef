prompt: Hello.
model:
  - {reasoning: A greeting needs no tool., text: Hello., cut: {how: close, after_events: 4}}
  - text: Hello.
