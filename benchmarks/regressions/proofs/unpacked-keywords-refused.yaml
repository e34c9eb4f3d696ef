prompt: Refund order 7, which came damaged.
model:
  - calls:
      - tool: python
        args:
          code: |-
            claim = {"order_id": "7", "reason": "damaged"}
            print(refund_order(**claim))
  - text: It is refunded.
