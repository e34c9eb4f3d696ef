description: A stream fails with an overload inside its second call, and another turn follows.
tags: [resume, history, cut, parallel]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Check twice.
    model:
      - text: Let me check.
        calls: [{tool: bash, args: {command: echo once}}, {tool: bash, args: {command: echo twice}}]
        cut: {how: error, status: 529}
      - text: I was cut off.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["Check twice."]
