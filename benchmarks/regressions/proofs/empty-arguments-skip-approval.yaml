prompt: Refund order 7.
stdin: ["n"]
model:
  - calls: [{tool: refund_order, raw_args: ""}]
  - text: I could not refund it.
