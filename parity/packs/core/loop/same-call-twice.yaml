description: The same command in two replies is run twice, and its second result is fresh.
tags: [history]
requires: [bash]
own_tools: any
prompt: Add a line, twice.
model:
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt; cat parity-pack-log.txt}}]
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt; cat parity-pack-log.txt}}]
  - text: There are two lines.
only_if:
  does: run the command
  tool_results: ["line"]
