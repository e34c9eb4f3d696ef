description: A command prints more multibyte text than one read of its pipe holds.
prompt: Show the price list.
model:
  - calls: [{tool: bash, args: {command: "yes € | head -n 30000 | tr -d '\\n' > prices.txt; cat prices.txt"}}]
  - text: That is the list.
