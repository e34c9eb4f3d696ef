description: A key that is refused after some work is done.
tags: [failure]
requires: [bash]
own_tools: any
may_fail: true
prompt: Make a file.
model:
  - calls: [{tool: bash, args: {command: echo made > parity-pack-made.txt}}]
  - {status: 401, headers: {retry-after-ms: "1", retry-after: "0"}}
  - text: It is made.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
