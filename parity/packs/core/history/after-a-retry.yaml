description: A turn with a server error in it is followed by another.
tags: [resume, history, retry]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Is it working?
    model:
      - calls: [{tool: bash, args: {command: echo working}}]
      - {status: 503, headers: {retry-after-ms: "1", retry-after: "0"}}
      - text: It is working.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: resume a conversation
  remembers: true
