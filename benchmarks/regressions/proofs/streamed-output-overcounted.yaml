prompt: Can you help with an order?
model:
  - text: Yes, what is its number?
    usage: {input_tokens: 100, output_tokens: 20}
