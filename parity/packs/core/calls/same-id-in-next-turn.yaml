description: A call has the id of one in the turn before, as where a provider counts from zero in each reply.
tags: [ids, history, resume]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Check once.
    model:
      - calls: [{tool: bash, args: {command: echo once}, id: call_0}]
      - text: It passed.
  - prompt: Check again.
    model:
      - calls: [{tool: bash, args: {command: echo twice}, id: call_0}]
      - text: It passed again.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
