description: A 503 follows a call. The request is sent again and the call is not run again.
tags: [retry]
requires: [bash]
own_tools: any
prompt: Add a line to the log.
model:
  - calls: [{tool: bash, args: {command: echo line >> parity-pack-log.txt}}]
  - {status: 503, headers: {retry-after-ms: "1", retry-after: "0"}}
  - text: It is added.
only_if:
  does: run the command
  files: {"parity-pack-log.txt": "line\n"}
