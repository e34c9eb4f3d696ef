prompt: Hello.
model: [{text: Hello.}]
