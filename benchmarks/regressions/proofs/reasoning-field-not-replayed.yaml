prompt: Where is order 7?
model:
  - reasoning: The order system will know.
    calls: [{tool: look_up_order, args: {order: "7"}}]
    stream: {reasoning_key: reasoning}
  - text: It has shipped.
