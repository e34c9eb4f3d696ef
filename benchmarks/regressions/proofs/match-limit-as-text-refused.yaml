files:
  notes.txt: "buy milk\n"
prompt: Where is milk mentioned?
model:
  - calls: [{tool: grep, args: {pattern: milk, max_count: "5"}}]
  - text: In notes.txt.
