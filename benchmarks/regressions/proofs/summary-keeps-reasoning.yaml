description: The conversation overflows, and the model thinks before it writes the summary.
turns:
  - prompt: Where are orders 1 to 5?
    model:
      - calls: [{tool: order, args: {number: 1}}]
      - calls: [{tool: order, args: {number: 2}}]
      - calls: [{tool: order, args: {number: 3}}]
      - calls: [{tool: order, args: {number: 4}}]
      - calls: [{tool: order, args: {number: 5}}]
      - text: All five have shipped.
  - prompt: When will they come?
    model:
      - error: context_length
      - {reasoning: Only the first order is covered., text: The customer asked about five orders. Order 1 has shipped.}
      - text: Within three days.
