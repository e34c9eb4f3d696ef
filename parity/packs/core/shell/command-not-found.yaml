description: The program to run does not exist.
tags: [failure]
requires: [bash]
prompt: Run the generator.
model:
  - calls: [{tool: bash, args: {command: ./no-such-generator}}]
  - text: It is not there.
