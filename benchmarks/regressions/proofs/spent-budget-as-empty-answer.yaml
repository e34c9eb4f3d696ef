prompt: Where is order 7?
model:
  - finish: length
