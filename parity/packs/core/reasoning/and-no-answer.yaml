description: The output limit is used up by reasoning, and another turn follows.
tags: [finish, history, resume]
may_fail: true
turns:
  - prompt: What is six times seven?
    model:
      - {reasoning: Six sevens are, finish: length}
      - text: It is 42.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["What is six times seven?"]
