prompt: Log in.
model:
  - text: Done.
