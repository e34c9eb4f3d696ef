files:
  notes.txt: "one\ntwo\r\nthree\n"
prompt: Put the last word in capitals.
model:
  - calls: [{tool: edit, args: {path: notes.txt, old: three, new: THREE}}]
  - text: Done.
