description: A stream ends inside the reasoning, before its signature, and another turn follows.
tags: [cut, history, resume]
may_fail: true
turns:
  - prompt: What is six times seven?
    model:
      - {reasoning: Six sevens are forty-two., cut: close}
      - text: It is 42.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["What is six times seven?"]
