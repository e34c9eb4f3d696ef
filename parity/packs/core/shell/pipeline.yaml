description: A command with a pipe, quotes and a redirection runs in the workspace.
tags: [smoke]
requires: [bash]
files:
  parity-pack-fruit list.txt: "pear\napple\npear\n"
prompt: List each fruit once.
model:
  - calls: [{tool: bash, args: {command: "sort 'parity-pack-fruit list.txt' | uniq > parity-pack-once.txt && cat parity-pack-once.txt"}}]
  - text: Apple and pear.
only_if:
  does: run the command
  files: {"parity-pack-once.txt": "apple\npear\n"}
