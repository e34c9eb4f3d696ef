description: The answer still comes after two replies that have only thoughts.
files:
  hours.txt: "Open from nine to five.\n"
prompt: When does the shop open?
model:
  - calls: [{tool: read, args: {path: hours.txt}}]
  - reasoning: The file gives the hours.
  - reasoning: Nine is the first of them.
  - text: It opens at nine.
