description: An overloaded model answers with status 200 and an error in place of a stream.
prompt: Where is my order?
model:
  - raw: '{"error": {"code": 503, "message": "The model is overloaded.", "status": "UNAVAILABLE"}}'
  - text: What is its number?
