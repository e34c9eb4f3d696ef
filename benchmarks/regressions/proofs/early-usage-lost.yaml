prompt: Hello.
model:
  - {text: Hello., stream: {early_usage: true}}
