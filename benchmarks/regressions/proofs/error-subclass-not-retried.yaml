prompt: Can you help with an order?
model:
  - status: 500
  - text: Yes, what is its number?
