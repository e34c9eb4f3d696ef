prompt: Can I get a refund?
model:
  - text: Which order do you mean?
    edits: [{set_null: delta, at: 1}]
