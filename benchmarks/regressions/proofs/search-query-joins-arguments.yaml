prompt: Where is order 7, and is the post on strike?
model:
  - parts:
      - call: {tool: order, args: {number: 7}}
      - search: {query: postal strike, found: [https://news.example/]}
  - text: It has shipped, and there is no strike.
