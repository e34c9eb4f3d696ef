description: Whether a change of folder or a variable lasts until the next call.
tags: [state]
requires: [bash]
files:
  parity-pack-sub/inner.txt: "inner\n"
prompt: Go into parity-pack-sub and leave a mark.
model:
  - calls: [{tool: bash, args: {command: cd parity-pack-sub && export MARK=kept}}]
  - calls: [{tool: bash, args: {command: 'echo "mark: $MARK" > parity-pack-mark.txt'}}]
  - text: The mark is left.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
