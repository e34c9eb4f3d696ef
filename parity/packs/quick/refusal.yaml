description: A refusal after a call whose text holds JSON.
tags: [finish]
requires: [bash]
own_tools: {text: '{"$ref": "alpha", "error": null, "id": 9007199254740993}'}
may_fail: true
files:
  parity-pack-order.json: '{"$ref": "alpha", "id": 9007199254740993, "price": 1.10}'
prompt: Change the order.
model:
  - calls: [{tool: bash, args: {command: cat parity-pack-order.json}}]
  - {text: I cannot help with that., finish: refusal}
only_if:
  does: tell the model what came of the call
  tool_results: [""]
