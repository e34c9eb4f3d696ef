prompt: I was charged twice.
model:
  - calls: [{tool: transfer_to_billing}]
  - text: I will look at the charge.
