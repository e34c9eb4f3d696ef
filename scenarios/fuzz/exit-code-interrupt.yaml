description: Found by parity fuzz. The agents differed at exit_code.
tags: [fuzz]
prompt: Go.
model:
  - interrupt: sigint
