prompt: Where is order 7?
model:
  - reasoning: I should look it up.
    calls: [{tool: order, args: {number: 7}}]
    edits: [{omit: signature}]
  - text: It has shipped.
