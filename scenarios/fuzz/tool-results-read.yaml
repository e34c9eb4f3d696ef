description: "Found by parity fuzz. The agents differed at tool_calls[0].result."
tags: [fuzz]
prompt: Go.
model:
  - calls: [{tool: read, args: {path: src/main1.py}}]
  - text: Done.
