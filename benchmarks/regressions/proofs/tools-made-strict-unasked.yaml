prompt: Is order 7 open?
model:
  - calls: [{tool: look_up_order, args: {number: "7"}}]
  - text: It is open.
