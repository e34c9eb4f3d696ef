prompt: Where is my order?
model:
  - text: What is its number?
    usage: {input_tokens: 2000, output_tokens: 10, cache_write_tokens: 1500}
