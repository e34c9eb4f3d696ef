description: When the shop's API fails, the model is told.
tags: [failure]
services:
  orders:
    POST /refunds: {status: 503}
prompt: Please refund order B2. It cost 5.
model:
  - calls: [{tool: refund, args: {order: B2, amount: 5}}]
  - text: That did not work. Please try again later.
