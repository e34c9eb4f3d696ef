prompt: Where is my order?
model:
  - text: ["It has shipped. ", "It arrives on Monday."]
