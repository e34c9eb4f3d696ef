prompt: Where is order 7?
model:
  - {text: Let me look., calls: [{tool: look_up_order, args: {order: "7"}}]}
  - reasoning: It seems to be on its way.
  - text: It has shipped.
