description: A command fails and prints nothing, so only its exit status tells.
tags: [empty, failure]
requires: [bash]
prompt: Is there a lock file?
model:
  - calls: [{tool: bash, args: {command: test -f parity-pack-app.lock}}]
  - text: There is none.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
