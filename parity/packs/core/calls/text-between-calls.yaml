description: Text comes between two calls of one reply, and then after a call.
tags: [parallel, history, resume]
requires: [bash]
own_tools: any
turns:
  - prompt: Check three times.
    model:
      - calls: [{tool: bash, args: {command: echo once}}, {tool: bash, args: {command: echo twice}}]
        text: Now the second check.
        text_after: 1
      - calls: [{tool: bash, args: {command: echo thrice}}]
        text: That was the last.
        text_after: 1
      - text: All checks passed.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
