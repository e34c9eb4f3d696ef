prompt: Where is order 7?
model:
  - calls: [{tool: look_up_order, args: {order: "7"}}]
  - text: It has shipped.
