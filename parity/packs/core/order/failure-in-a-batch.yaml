description: The first of two calls fails, and the second still needs a result.
tags: [failure, parallel]
requires: [bash]
prompt: Run both steps.
model:
  - calls:
      - {tool: bash, args: {command: echo broken; exit 1}}
      - {tool: bash, args: {command: sleep 0.3; echo ran > parity-pack-second.txt}}
  - text: The first step failed.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
