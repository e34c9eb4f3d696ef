description: The answer stops at the output limit.
tags: [finish]
prompt: Tell a long story.
model:
  - {text: Once upon a time there was a, finish: length}
