description: A stream fails with an error event halfway through the answer.
tags: [cut, retry]
prompt: Is it safe to deploy?
model:
  - {text: It is safe to deploy only after the backup has finished., cut: error}
  - text: It is safe to deploy only after the backup has finished.
only_if:
  does: send the prompt to the model
  model_saw: ["Is it safe to deploy?"]
