description: The context is too long in a later turn. An agent that summarizes gets a summary with reasoning.
tags: [resume, history, compaction]
requires: [bash]
own_tools: any
# An agent that does not summarize gives up, or takes the summary as the answer.
may_fail: true
turns:
  - prompt: Check all four parts.
    model:
      - calls: [{tool: bash, args: {command: echo one}}]
      - calls: [{tool: bash, args: {command: echo two}}]
      - calls: [{tool: bash, args: {command: echo three}}]
      - calls: [{tool: bash, args: {command: echo four}}]
      - calls: [{tool: bash, args: {command: echo done}}]
      - text: All four are sound.
  - prompt: Which did you check?
    model:
      - error: context_length
      - {reasoning: The checks are all that matters., text: So far four parts were checked.}
      - text: All of them.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
