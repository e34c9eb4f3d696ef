description: A turn whose answer hit the length limit is followed by another.
tags: [resume, history, finish]
may_fail: true
turns:
  - prompt: Tell a long story.
    model:
      - {text: Once upon a time there was a, finish: length}
      - text: " quince, and that is all."
  - prompt: Who was it about?
    model:
      - text: A quince.
only_if:
  does: resume a conversation
  remembers: true
