description: A tool's result is sent back to the model.
prompt: Where is order 7?
model:
  - calls: [{tool: order, args: {number: 7}}]
  - text: It has shipped.
