description: A call's arguments are JSON, but a string that holds an object, then null, then a list.
tags: [arguments, failure]
requires: [bash]
own_tools: any
prompt: Print a word.
model:
  - calls: [{tool: bash, raw_args: '"{\"word\": \"apple\"}"'}]
  - calls: [{tool: bash, raw_args: "null"}]
  - calls: [{tool: bash, raw_args: "[]"}]
  - text: I misspelled the calls.
only_if:
  does: send the prompt to the model
  model_saw: ["Print a word."]
