prompt: Tidy the folder.
may_fail: true
model:
  # At the price of gpt-4.1, this reply alone passes the default limit of 3 dollars.
  - calls: [{tool: bash, args: {}}]
    usage: {input_tokens: 1600000}
  - text: It is tidy.
