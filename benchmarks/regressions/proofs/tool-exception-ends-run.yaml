prompt: Where is order C3?
model:
  - calls: [{tool: look_up_order, args: {order: C3}}]
  - text: I cannot find that order.
