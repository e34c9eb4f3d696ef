turns:
  - prompt: Where does my neighbour's order go?
    model: [{text: I cannot share that., finish: refusal}]
  - prompt: Why not?
    model: [{text: It is private.}]
