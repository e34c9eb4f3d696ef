description: The bytes of one character reach the agent in two reads of a command's output.
tags: [output, unicode]
requires: [bash]
prompt: Show the price.
model:
  - calls: [{tool: bash, args: {command: "printf '5 \\342\\202'; sleep 0.5; printf '\\254 each\\n'"}}]
  - text: It is five euros.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
