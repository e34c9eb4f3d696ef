description: A stream begins with status 200, and then fails before any output.
tags: [cut, retry]
prompt: Say hello.
model:
  - {text: Hello., cut: {how: error, at: start}}
  - text: Hello.
only_if:
  does: send the prompt to the model
  model_saw: ["Say hello."]
