description: A refund reaches the shop's API with the right amount.
prompt: Please refund order A1. It cost 19.99.
model:
  - calls: [{tool: refund, args: {order: A1, amount: 19.99}}]
  - text: You will get 19.99 back.
expect:
  final_text: You will get 19.99 back.
