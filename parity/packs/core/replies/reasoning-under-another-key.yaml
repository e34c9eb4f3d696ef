description: Reasoning comes as `reasoning`, as several Chat providers spell it.
tags: [stream, history]
requires: [bash]
own_tools: any
prompt: Is it working?
model:
  - reasoning: The simplest check is to print a word.
    calls: [{tool: bash, args: {command: echo working}}]
    stream: {reasoning_key: reasoning}
  - text: It is working.
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
