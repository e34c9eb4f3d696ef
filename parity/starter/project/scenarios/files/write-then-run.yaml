description: The agent writes a script in a new folder and runs it.
prompt: Write a script that greets me, and try it.
model:
  - calls: [{tool: write, args: {path: bin/greet.sh, content: "echo hello\n"}}]
  - calls: [{tool: bash, args: {command: sh bin/greet.sh}}]
  - text: The script prints hello.
expect:
  files:
    bin/greet.sh: "echo hello\n"
