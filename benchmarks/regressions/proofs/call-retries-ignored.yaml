prompt: Hello.
model:
  - {status: 500}
  - text: Hello.
