prompt: Where is my order?
model:
  - calls: [{tool: look_up_order, raw_args: ""}]
  - text: Which order do you mean?
