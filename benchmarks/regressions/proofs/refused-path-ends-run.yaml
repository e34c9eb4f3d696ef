files: {notes.txt: "hello\n"}
prompt: What is in notes.txt?
model:
  - calls: [{tool: read_file, args: {file_path: notes.txt}}]
  - calls: [{tool: read_file, args: {file_path: /notes.txt}}]
  - text: It says hello.
