description: Ordinary work with every tool. Run a script, read it, edit it, run it again and write a note.
tags: [smoke]
requires: [bash, read, edit, write]
files:
  parity-pack-sum.sh: "echo $((2 - 3))\n"
prompt: parity-pack-sum.sh should print 5. Fix it and leave a note.
model:
  - calls: [{tool: bash, args: {command: sh parity-pack-sum.sh}}]
  - calls: [{tool: read, args: {path: parity-pack-sum.sh}}]
  - calls: [{tool: edit, args: {path: parity-pack-sum.sh, old: 2 - 3, new: 2 + 3}}]
  - calls: [{tool: bash, args: {command: sh parity-pack-sum.sh}}]
  - calls: [{tool: write, args: {path: parity-pack-NOTES.md, content: "The sum was a difference.\n"}}]
  - text: It prints 5 now.
only_if:
  does: run the script
  tool_results: ["-1"]
