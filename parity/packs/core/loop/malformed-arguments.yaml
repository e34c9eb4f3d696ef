description: A call's arguments are complete but not JSON.
tags: [arguments, failure]
requires: [bash]
own_tools: any
prompt: Print a word.
model:
  - calls: [{tool: bash, raw_args: "{command: 'echo apple',}"}]
  - text: I misspelled the call.
only_if:
  does: send the prompt to the model
  model_saw: ["Print a word."]
