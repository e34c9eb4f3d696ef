prompt: Where is order 1001?
model:
  - calls: [{tool: order, args: {number: 1001}}]
    usage: {input_tokens: 100, output_tokens: 20}
  - text: It has shipped.
    usage: {input_tokens: 130, output_tokens: 5}
