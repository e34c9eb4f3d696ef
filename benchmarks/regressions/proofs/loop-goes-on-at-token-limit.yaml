prompt: Where is order 7?
may_fail: true
model:
  - {calls: [{tool: order, args: {number: 7}}], finish: length}
  - text: It has shipped.
