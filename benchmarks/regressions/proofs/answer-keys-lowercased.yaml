prompt: Order 7 is late.
model:
  - text: |
      ```json
      {"orderId": "7", "summary": "It is late.", "isUrgent": false}
      ```
