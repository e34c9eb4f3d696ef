turns:
  - {prompt: Hello., model: [{text: ""}]}
  - {prompt: "Are you there?", model: [{text: I am.}]}
