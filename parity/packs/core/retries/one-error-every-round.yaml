description: Each of four requests fails once, which shows whether retries are counted by request or by run.
tags: [retry, slow]
requires: [bash]
own_tools: any
prompt: Count to three.
model:
  - &unavailable {status: 503, headers: {retry-after-ms: "1", retry-after: "0"}}
  - calls: [{tool: bash, args: {command: echo one}}]
  - *unavailable
  - calls: [{tool: bash, args: {command: echo two}}]
  - *unavailable
  - calls: [{tool: bash, args: {command: echo three}}]
  - *unavailable
  - text: I reached three.
only_if:
  does: send the prompt to the model
  model_saw: ["Count to three."]
