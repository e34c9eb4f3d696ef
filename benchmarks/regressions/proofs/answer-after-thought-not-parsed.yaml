prompt: I was charged twice.
model:
  - {reasoning: This is about a payment., text: '{"team": "billing", "summary": "Charged twice."}'}
