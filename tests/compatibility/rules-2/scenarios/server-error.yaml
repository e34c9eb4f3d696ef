prompt: Save a note.
model:
  - {status: 500}
  - calls: [{tool: write, args: {path: note.txt, text: hi}}]
  - text: Saved.
