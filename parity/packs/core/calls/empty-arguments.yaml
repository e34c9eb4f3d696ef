description: A call's arguments are the empty string.
tags: [arguments]
requires: [bash]
may_fail: true
prompt: Run something.
model:
  - calls: [{tool: bash, raw_args: ""}]
  - text: I left out the command.
