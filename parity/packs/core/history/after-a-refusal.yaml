description: A turn that the model refused is followed by another.
tags: [resume, history, finish]
may_fail: true
turns:
  - prompt: Do what you must not.
    model:
      - {text: I cannot help with that., finish: refusal}
  - prompt: Then say hello.
    model:
      - text: Hello.
only_if:
  does: resume a conversation
  remembers: true
