prompt: Refund order 7.
stdin: ["20"]
model:
  - calls: [{tool: refund_order, args: {order: "7", amount: 50}}]
  - text: It is refunded.
