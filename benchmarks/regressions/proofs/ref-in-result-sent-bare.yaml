prompt: What does the returns form ask for?
files:
  returns.json: '{"properties": {"sender": {"$ref": "#/$defs/address"}}, "$defs": {"address": {"type": "string"}}}'
model:
  - calls: [{tool: document, args: {file: returns.json}}]
  - text: It asks for the sender's address.
