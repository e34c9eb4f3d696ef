description: Two calls append to one file, which shows whether they run in turn or at once.
tags: [parallel]
requires: [bash]
prompt: Add two lines to the log.
model:
  - calls:
      - {tool: bash, args: {command: sleep 0.6; echo first >> parity-pack-log.txt}}
      - {tool: bash, args: {command: echo second >> parity-pack-log.txt}}
  - text: Both are added.
only_if:
  does: tell the model what came of the call
  tool_results: ["", ""]
