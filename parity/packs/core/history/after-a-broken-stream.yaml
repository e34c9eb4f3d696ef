description: A turn whose stream failed halfway is followed by another.
tags: [resume, history, cut]
may_fail: true
turns:
  - prompt: Is it safe to deploy?
    model:
      - {text: It is safe to deploy only after the backup has finished., cut: error}
      - text: It is safe to deploy only after the backup has finished.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: resume a conversation
  remembers: true
