description: The model thinks, searches, thinks again and answers. The next turn sends that back in order.
tags: [resume, history]
may_fail: true
turns:
  - prompt: When is high tide?
    model:
      - parts:
          - reasoning: I should search.
          - search: {query: high tide, found: [https://tides.example/]}
          - reasoning: The page gives the time.
          - text: It is at noon.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["When is high tide?"]
