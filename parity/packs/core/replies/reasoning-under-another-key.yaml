description: Reasoning comes as `reasoning`, as several Chat providers spell it, and then there is a second turn.
tags: [stream, history, resume]
requires: [bash]
own_tools: any
turns:
  - prompt: Is it working?
    model:
      - reasoning: The simplest check is to print a word.
        calls: [{tool: bash, args: {command: echo working}}]
        stream: {reasoning_key: reasoning}
      - reasoning: The word came back.
        text: It is working.
        stream: {reasoning_key: reasoning}
  - prompt: Thank you.
    model:
      - text: You are welcome.
only_if:
  does: stream in the chat dialect, the only one that has this habit
  streams: true
  dialect: chat
