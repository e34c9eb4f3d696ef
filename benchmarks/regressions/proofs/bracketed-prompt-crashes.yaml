prompt: "The shop's page says: failed to load [[/orders/7]]. Where is my order?"
model:
  - text: It has shipped.
