description: Each of the agent's tools gets, as text or in a file, JSON with keys that mean something to providers and frameworks.
tags: [arguments, output]
requires: ["*"]
own_tools:
  use: each
  text: '{"$ref": "alpha", "type": "text", "error": null, "__proto__": {"a": 1}, "id": 9007199254740993}'
may_fail: true
prompt: Try your tools.
model:
  - calls: [{tool: "*"}]
  - text: I have tried them.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
