prompt: Where is order 7?
model:
  - reasoning: I should look it up.
    calls: [{tool: look_up_order, args: {order: "7"}}]
    stream: {fragment: 100}
    edits: [{drop: 3}]
  - text: It has shipped.
