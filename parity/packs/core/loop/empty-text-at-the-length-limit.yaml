description: The reply hits the length limit with one part of text, and that is empty.
tags: [finish, empty]
may_fail: true
prompt: Say something.
model:
  - {text: [""], finish: length}
  - text: Here is something.
only_if:
  does: send the prompt to the model
  model_saw: ["Say something."]
