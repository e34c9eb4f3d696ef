description: Found by parity fuzz. The agents differed at settle_phase.
tags: [fuzz]
prompt: Go.
model:
  - {text: Done., cut: reset}
  - text: Done.
