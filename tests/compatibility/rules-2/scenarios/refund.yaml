prompt: Refund me.
model:
  - calls: [{tool: refund, args: {amount: 20}}]
  - text: Refunded.
