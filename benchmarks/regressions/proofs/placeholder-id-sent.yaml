prompt: My bill is wrong.
model:
  - text: Billing can help.
    calls: [{tool: transfer_to_billing}]
    stream: {omit_chunk_ids: true}
  - text: I will look at it.
