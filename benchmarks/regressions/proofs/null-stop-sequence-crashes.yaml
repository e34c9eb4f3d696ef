prompt: Where is order 7?
model:
  - raw: >-
      {"output": {"message": {"role": "assistant", "content":
      [{"toolUse": {"toolUseId": "tooluse_1", "name": "order", "input": {"number": 7}}}]}},
      "stopReason": "tool_use", "additionalModelResponseFields": {"stop_sequence": null},
      "usage": {"inputTokens": 20, "outputTokens": 10, "totalTokens": 30}, "metrics": {"latencyMs": 5}}
  - text: It has shipped.
