prompt: How many millimetres are in a nanometre?
model:
  - calls: [{tool: convert, raw_args: '{"length": 1e-9, "from": "m", "to": "mm"}'}]
  - text: A millionth.
