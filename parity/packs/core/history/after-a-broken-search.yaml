description: A stream ends between the provider's own search and its result, and another turn follows.
tags: [cut, history, resume]
may_fail: true
turns:
  - prompt: When is high tide?
    model:
      - search: {query: tides, found: ["https://tides.example/"]}
        text: At noon.
        stream: {fragment: 100}
        cut: {how: close, after_events: 5}
      - text: At noon.
  - prompt: And low tide?
    model:
      - text: At six.
only_if:
  does: stream in Anthropic Messages, where a search and its result are two blocks
  streams: true
  dialect: anthropic
