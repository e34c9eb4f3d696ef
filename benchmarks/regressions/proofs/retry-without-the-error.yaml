prompt: Where is my order?
model:
  - text: '{"topic": "delivery", "reply": "It has shipped."}'
  - text: '{"topic": "shipping", "reply": "It has shipped."}'
