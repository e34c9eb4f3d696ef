prompt: What has Alan ordered?
model:
  - calls: [{tool: orders, args: {customer: Alan}}]
  - text: Nothing so far.
