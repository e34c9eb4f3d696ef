prompt: '{"order": 7, "question": "Where is it?"}'
model: [{text: It has shipped.}]
