description: Bob is served while Ada waits for the model. Each gets their own orders.
services:
  shop:
    GET /orders: [{json: [B2]}, {json: [A1]}]
turns:
  - session: ada
    prompt: Which of my orders are open?
    model:
      - calls: [{tool: list_orders, args: {status: open}}]
      - text: Only A1.
  - session: bob
    overlap: true
    prompt: What have you sent me?
    model:
      - calls: [{tool: list_orders, args: {status: delivered}}]
      - text: Only B2.
