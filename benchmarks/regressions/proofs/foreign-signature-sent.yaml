turns:
  - prompt: Hello.
    model: [{reasoning: A greeting needs no tool., text: Hello.}]
  - prompt: Are you there?
    model:
      - status: 500
      - text: I am.
