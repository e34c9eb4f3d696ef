turns:
  - prompt: Where is order 7?
    model:
      - calls: [{tool: order, args: {number: 7}}]
      - interrupt: {signal: sigint}
  - prompt: Carry on.
    model: [{text: It has shipped.}]
