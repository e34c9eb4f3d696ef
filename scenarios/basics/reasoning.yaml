description: Reasoning before a call is sent back alike, and is not printed.
milestone: M1
tags: [reasoning, history]
prompt: What is 20 + 22?
model:
  - reasoning: The add tool can do this.
    calls: [{tool: add, args: {a: 20, b: 22}}]
  - text: It is 42.
expect: {final_text: It is 42.}
