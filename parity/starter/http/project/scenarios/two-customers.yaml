description: Each customer has their own history, and it outlasts a restart.
turns:
  - {session: ada, prompt: My name is Ada., model: [{text: "Hello, Ada."}]}
  - {session: bob, prompt: My name is Bob., model: [{text: "Hello, Bob."}]}
  - {session: ada, prompt: "Who am I?", model: [{text: You are Ada.}], restart: true}
