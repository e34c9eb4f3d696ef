prompt: Where is order 7?
model:
  - reasoning: The order system will know.
    calls: [{tool: look_up_order, args: {order_id: "7"}}]
  - text: It has shipped.
