description: Ctrl-C comes after a call has been answered, and the conversation is then resumed.
tags: [interrupt, resume, history]
requires: [bash]
own_tools: any
turns:
  - prompt: Is it working?
    model:
      - reasoning: A word will show it.
        calls: [{tool: bash, args: {command: echo working}}]
      - interrupt: sigint
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
