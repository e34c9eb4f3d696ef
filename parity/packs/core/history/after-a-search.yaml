description: A turn with the provider's own search, two parts of text and a citation is followed by another.
tags: [resume, history]
may_fail: true
turns:
  - prompt: When is high tide?
    model:
      - search: {query: high tide, found: [https://tides.example/]}
        text: ["I looked it up. ", "It is at noon."]
        citations: [https://tides.example/]
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["When is high tide?"]
