description: A stream closes cleanly after a whole call, and after a whole answer, but never says that it is over.
tags: [cut, stream]
requires: [bash]
own_tools: any
prompt: Is it working?
model:
  - calls: [{tool: bash, args: {command: echo working}}]
    cut: {how: close, at: end}
  - {text: It is working., cut: {how: close, at: end}}
  - text: It is working.
only_if:
  does: send the prompt to the model
  model_saw: ["Is it working?"]
