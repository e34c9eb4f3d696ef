prompt: How are things?
model:
  - calls: [{tool: status}]
  - text: Quiet.
