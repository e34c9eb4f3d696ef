description: The model reports a million tokens in use. An agent that compacts takes the second step as its summary.
tags: [compaction]
requires: [bash]
own_tools: any
# An agent that does not compact takes the second step as the answer and leaves the third.
may_fail: true
prompt: Check the build and tell me how it went.
model:
  - calls: [{tool: bash, args: {command: echo build passed}}]
    usage: {input_tokens: 1000000, output_tokens: 10}
  - text: So far the build was checked, and it passed.
    usage: {input_tokens: 1000000, output_tokens: 10}
  - text: The build passed.
only_if:
  does: compact its conversation
  model_saw: ["So far the build was checked"]
