description: A failed call is reported to the model, and the loop goes on.
tags: [failure, smoke]
requires: [bash]
prompt: Run the check.
model:
  - calls: [{tool: bash, args: {command: echo check failed; exit 3}}]
  - calls: [{tool: bash, args: {command: echo noted > parity-pack-noted.txt}}]
  - text: The check failed, and I noted it.
only_if:
  does: run the command
  tool_results: [""]
