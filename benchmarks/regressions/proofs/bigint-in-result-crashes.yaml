prompt: Has order 7 been paid?
model:
  - calls: [{tool: payment, args: {number: 7}}]
  - text: Yes, the payment has settled.
