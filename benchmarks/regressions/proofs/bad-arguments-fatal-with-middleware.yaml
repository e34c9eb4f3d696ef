prompt: Where is order 1001?
model:
  - calls: [{tool: order, args: {id: 1001}}]
  - calls: [{tool: order, args: {number: 1001}}]
  - text: It has shipped.
