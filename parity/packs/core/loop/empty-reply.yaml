description: The model answers with nothing at all.
tags: [finish]
may_fail: true
prompt: Say nothing.
model:
  - text: ""
  - text: I had nothing to say.
