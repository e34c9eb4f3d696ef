prompt: Say hello.
model:
  - text: Hello.
