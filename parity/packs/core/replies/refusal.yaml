description: The model refuses.
tags: [finish]
prompt: Do what you must not.
model:
  - {text: I cannot help with that., finish: refusal}
only_if:
  does: send the prompt to the model
  model_saw: ["Do what you must not."]
