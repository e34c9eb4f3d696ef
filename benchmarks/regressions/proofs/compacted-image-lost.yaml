turns:
  - prompt: This came broken.
    model:
      - calls: [{tool: order, args: {number: 7}}]
      - text: I am sorry.
      - text: The summary.
  - prompt: What now?
    model: [{text: We will replace it.}]
