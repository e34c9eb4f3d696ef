prompt: List the files.
model:
  - calls: [{tool: bash, raw_args: '{"cmd": "ls"}'}]
  - calls: [{tool: bash, args: {command: ls}}]
  - text: There are none.
