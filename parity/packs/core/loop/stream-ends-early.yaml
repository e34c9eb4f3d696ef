description: The connection closes cleanly halfway through an answer. Half an answer is not the answer.
tags: [cut, retry]
prompt: Is it safe to deploy?
model:
  - {text: It is safe to deploy only after the backup has finished., cut: close}
  - text: It is safe to deploy only after the backup has finished.
