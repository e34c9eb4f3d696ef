files: {notes.txt: "hello\n"}
prompt: What is in notes.txt?
model:
  - calls: [{tool: exec, args: {command: cat notes.txt 2>/dev/null}}]
  - calls: [{tool: exec, args: {command: cat notes.txt}}]
  - text: It says hello.
