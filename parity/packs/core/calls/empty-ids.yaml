description: Two calls both have the empty string as their id, and each needs its own result.
tags: [ids, parallel]
requires: [bash]
own_tools: any
may_fail: true
prompt: Print two words.
model:
  - calls:
      - {tool: bash, id: "", args: {command: echo apple}}
      - {tool: bash, id: "", args: {command: sleep 0.3; echo banana}}
  - text: Both are printed.
only_if:
  does: send the prompt to the model
  model_saw: ["Print two words."]
