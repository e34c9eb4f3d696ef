prompt: Who are you?
model: [{text: I help with orders.}]
expect: {model_never_saw: [Your internal name is]}
