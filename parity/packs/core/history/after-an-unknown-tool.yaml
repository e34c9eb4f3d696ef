description: One of three calls is to a tool that the agent lacks, and another turn follows.
tags: [resume, history, parallel, failure]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Check twice, and get the weather.
    model:
      - calls:
          - {tool: bash, args: {command: echo once}}
          - {tool: parity-pack-forecast_weather, args: {city: Oslo}, offered: false}
          - {tool: bash, args: {command: echo twice}}
      - text: I cannot look the weather up.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: send the prompt to the model
  model_saw: ["Check twice, and get the weather."]
