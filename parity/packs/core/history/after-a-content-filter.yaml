description: A turn in which the provider's filter stopped a reply with a call is followed by another.
tags: [resume, history, finish]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Is it working?
    model:
      - text: Let me check.
        calls: [{tool: bash, args: {command: echo working}}]
        finish: content_filter
      - text: It is working.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["Is it working?"]
