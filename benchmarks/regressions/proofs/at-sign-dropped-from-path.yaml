description: The file tools use a path that starts with an at sign as it is.
files:
  "@shop/cart.txt": "two pears\n"
prompt: Read the cart, add a plum and write a receipt.
model:
  - calls: [{tool: read, args: {path: "@shop/cart.txt"}}]
  - calls: [{tool: edit, args: {path: "@shop/cart.txt", old: two pears, new: two pears and a plum}}]
  - calls: [{tool: write, args: {path: "@shop/receipt.txt", content: "paid\n"}}]
  - text: The receipt is written.
