prompt: Hello.
model:
  - {text: Hello., cut: {how: error, at: start}}
  - text: Hello.
