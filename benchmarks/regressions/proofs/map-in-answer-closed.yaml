prompt: Where is order 7?
model:
  - text: '{"reply": "It has shipped.", "facts": {}}'
