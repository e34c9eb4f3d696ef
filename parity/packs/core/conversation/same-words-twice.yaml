description: Two turns have the same prompt and the same answer, and the third still knows of both.
tags: [history, resume]
turns:
  - prompt: Again.
    model:
      - text: Done.
  - prompt: Again.
    model:
      - text: Done.
  - prompt: How often did I ask?
    model:
      - text: Twice.
only_if:
  does: resume a conversation
  remembers: true
