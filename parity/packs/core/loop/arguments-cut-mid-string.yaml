description: The output limit falls inside a call's arguments. Half a command should not be run.
tags: [arguments, finish]
requires: [bash]
own_tools: any
prompt: Save the report.
model:
  - calls: [{tool: bash, raw_args: '{"command": "echo report > rep'}]
    finish: length
  - text: I was cut off.
only_if:
  does: send the prompt to the model
  model_saw: ["Save the report."]
