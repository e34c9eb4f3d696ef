prompt: Print the bundle.
model:
  - calls: [{tool: bash, args: {command: "echo bundle; head -c 300000 /dev/zero | tr '\\0' x; echo end"}}]
  - text: That is the bundle.
