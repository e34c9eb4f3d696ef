description: A command succeeds and prints nothing, and the call still needs a result.
tags: [empty]
requires: [bash]
prompt: Make a marker file.
model:
  - calls: [{tool: bash, args: {command: touch parity-pack-marker.txt}}]
  - text: It is made.
only_if:
  does: run the command
  files: {"parity-pack-marker.txt": ""}
