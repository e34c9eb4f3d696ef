prompt: How do I return an order?
model:
  - text: Pack the goods, and then
    finish: length
