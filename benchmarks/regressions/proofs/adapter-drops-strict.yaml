prompt: Where is order 7?
model:
  - calls: [{tool: order, args: {number: 7}}]
  - text: It has shipped.
