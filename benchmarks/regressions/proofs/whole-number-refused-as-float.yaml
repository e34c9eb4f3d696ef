prompt: Refund 20 euros of order 7.
model:
  - calls: [{tool: refund_order, args: {order: "7", amount: 20}}]
  - text: It is paid back.
