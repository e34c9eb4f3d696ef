description: Output that happens to be JSON reaches the model as the text it was.
tags: [numbers]
requires: [bash]
files:
  parity-pack-order.json: '{"id": 9007199254740993, "price": 1.10, "note": null}'
prompt: Show the order.
model:
  - calls: [{tool: bash, args: {command: cat parity-pack-order.json}}]
  - text: That is the order.
only_if:
  does: run the command
  tool_results: ["price"]
