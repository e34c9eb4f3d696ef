description: An open model puts its reasoning into the text, between tags.
tags: [answer, history, resume]
requires: [bash]
own_tools: any
turns:
  - prompt: Is it working?
    model:
      - text: <think>A word will show it.</think>
        calls: [{tool: bash, args: {command: echo working}}]
      - text: "<think>It printed the word.</think>\n\nIt is working."
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
