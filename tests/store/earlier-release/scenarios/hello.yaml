prompt: Say hi.
model:
  - text: Hello.
