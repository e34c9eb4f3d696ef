turns:
  - prompt: Where is order 7?
    model:
      - calls: [{tool: look_up_order, raw_args: "{order: 7"}]
  - prompt: Try again.
    model: [{text: Which order was it?}]
