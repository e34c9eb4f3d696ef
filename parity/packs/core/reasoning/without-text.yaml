description: Reasoning comes with a signature and no text, as where a provider does not show it.
tags: [empty, history, resume]
requires: [bash]
own_tools: any
turns:
  - prompt: Is it working?
    model:
      - reasoning: ""
        calls: [{tool: bash, args: {command: echo working}}]
      - {reasoning: "", text: It is working.}
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
