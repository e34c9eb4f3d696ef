description: A turn that ends on a 400 after a call is followed by another.
tags: [resume, history, failure]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Is it working?
    model:
      - calls: [{tool: bash, args: {command: echo working}}]
      - status: 400
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
