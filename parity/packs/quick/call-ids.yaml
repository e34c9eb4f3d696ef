description: A call under the finish reason stop, an id that is used again, and empty ids.
tags: [ids, finish]
requires: [bash]
own_tools: any
may_fail: true
prompt: Keep a log.
model:
  - calls: [{tool: bash, id: call_0, args: {command: echo one >> parity-pack-log.txt}}]
    finish: stop
  - calls: [{tool: bash, id: call_0, args: {command: echo two >> parity-pack-log.txt}}]
  - calls:
      - {tool: bash, id: "", args: {command: echo apple}}
      - {tool: bash, id: "", args: {command: sleep 0.3; echo banana}}
  - text: It is kept.
only_if:
  does: send the prompt to the model
  model_saw: ["Keep a log."]
