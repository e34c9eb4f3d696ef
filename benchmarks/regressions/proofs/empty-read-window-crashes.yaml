files: {notes.txt: "hello\n"}
prompt: Is there a notes.txt?
model:
  - calls: [{tool: read_file, args: {file_path: /notes.txt, limit: 0}}]
  - text: There is.
