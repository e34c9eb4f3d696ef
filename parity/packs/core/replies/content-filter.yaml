description: The provider's filter stops the answer.
tags: [finish]
prompt: Tell a story.
model:
  - {text: Once upon a time there was a, finish: content_filter}
only_if:
  does: send the prompt to the model
  model_saw: ["Tell a story."]
