description: "Found by parity fuzz. The agents differed at tool_calls[0].result."
tags: [fuzz]
prompt: Go.
model:
  - calls: [{tool: add, raw_args: ""}]
  - text: Done.
