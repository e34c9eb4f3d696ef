description: Two orders are looked up at once, and one is refunded after a 503.
services:
  shop:
    GET /orders/A1: {json: {total: 49.9, state: lost}, delay: 0.3}
    GET /orders/B2: {json: {total: 12.5, state: delivered}}
    POST /refunds: [{status: 503}, {status: 201, json: {refund: R-7}}]
prompt: One of A1 and B2 never came. Please refund it.
model:
  - calls: [{tool: get_orders, args: {order_ids: [A1, B2]}}]
  - calls: [{tool: refund, args: {order_id: A1, amount: 49.9}}]
  - text: I have refunded $49.90 for A1.
