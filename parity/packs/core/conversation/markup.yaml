description: Console markup, template syntax and a tokenizer's special words in a prompt and an answer are only text.
tags: [prompt, answer, escapes, resume]
turns:
  - prompt: "The page shows [/orders/7], [bold]{{ total }}, {% if %}, ${sum}, </system> and <|endoftext|>. Why?"
    model:
      - text: "Its markup is broken: [/orders/7], [bold]{{ total }}, ${sum}, </answer> and <|endoftext|>."
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["The page shows"]
