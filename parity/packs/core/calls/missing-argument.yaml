description: A call's arguments are valid JSON but lack the one that the tool needs.
tags: [arguments, failure]
requires: [bash]
own_tools: any
prompt: Run something.
model:
  - calls: [{tool: bash, raw_args: "{}"}]
  - text: I left out the command.
only_if:
  does: send the prompt to the model
  model_saw: ["Run something."]
