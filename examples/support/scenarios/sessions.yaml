description: Each customer has a history of their own, which outlasts a restart.
turns:
  - {session: ada, prompt: I have moved to 12 Elm Street., model: [{text: I have noted your address.}]}
  - {session: bob, prompt: Do you sell oolong?, model: [{text: We do.}]}
  - {session: ada, prompt: Where do I live?, model: [{text: At 12 Elm Street.}], restart: true}
