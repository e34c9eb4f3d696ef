description: A rate limit, and then one server error in each round.
tags: [retry]
requires: [bash]
own_tools: any
prompt: Add three lines to the log.
model:
  - {status: 429, headers: {retry-after: "1"}}
  - calls: [{tool: bash, args: {command: echo one >> parity-pack-log.txt}}]
  - {status: 500, headers: &at-once {retry-after-ms: "1", retry-after: "0"}}
  - calls: [{tool: bash, args: {command: echo two >> parity-pack-log.txt}}]
  - {status: 503, headers: *at-once}
  - calls: [{tool: bash, args: {command: echo three >> parity-pack-log.txt}}]
  - text: They are added.
only_if:
  does: send the prompt to the model
  model_saw: ["Add three lines to the log."]
