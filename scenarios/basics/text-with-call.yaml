description: Text that comes with a call stays in the history and is not the answer.
milestone: M1
tags: [tools, history]
files:
  notes.txt: "hello\n"
prompt: What is in notes.txt?
model:
  - text: Let me look.
    calls: [{tool: read, args: {path: notes.txt}}]
  - text: It says hello.
expect: {final_text: It says hello.}
