turns:
  - prompt: Where is my order?
    model:
      - {reasoning: No number was given., text: "Which order?", stream: {reasoning_key: reasoning}}
  - prompt: Never mind.
    model: [{text: Goodbye.}]
