prompt: I want a refund.
model:
  - {reasoning: This is for refunds., calls: [{tool: transfer_to_refunds}]}
  - text: Which order do you mean?
