prompt: Where is order 7?
model:
  - {text: Order 7 is on its way to, finish: length}
