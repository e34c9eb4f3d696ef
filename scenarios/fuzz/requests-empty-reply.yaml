description: Found by parity fuzz. The agents differed at requests.
tags: [fuzz]
prompt: Go.
model:
  - {}
  - text: Done.
may_fail: true
