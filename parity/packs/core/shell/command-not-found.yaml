description: The program to run does not exist.
tags: [failure]
requires: [bash]
prompt: Run the generator.
model:
  - calls: [{tool: bash, args: {command: ./parity-pack-no-such-generator}}]
  - text: It is not there.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
