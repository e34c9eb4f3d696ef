description: A million tokens in use, after two calls.
tags: [compaction]
requires: [bash]
own_tools: any
may_fail: true
prompt: Build and test it.
model:
  - calls: [{tool: bash, args: {command: echo built}}]
  - calls: [{tool: bash, args: {command: echo tested}}]
    usage: &full {input_tokens: 1000000}
  - {text: So far it was built and tested., usage: *full}
  - text: All went well.
only_if:
  does: compact its conversation
  model_saw: ["So far it was built"]
