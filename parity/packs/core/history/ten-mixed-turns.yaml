description: Ten turns with two calls, with a failure or with reasoning, for a window that cuts the history badly.
tags: [history, resume, parallel, failure, slow]
requires: [bash]
own_tools: any
turns:
  - prompt: Check part one.
    model:
      - calls:
          - {tool: bash, args: {command: echo one}}
          - {tool: bash, args: {command: sleep 0.3; echo one again}}
      - text: Part one is checked.
  - prompt: Check part two.
    model:
      - calls:
          - {tool: bash, args: {command: echo no two; exit 1}}
      - text: Part two is checked.
  - prompt: Check part three.
    model:
      - calls:
          - {tool: bash, args: {command: echo three}}
        reasoning: Part three is next.
      - text: Part three is checked.
  - prompt: Check part four.
    model:
      - calls:
          - {tool: bash, args: {command: echo four}}
          - {tool: bash, args: {command: sleep 0.3; echo four again}}
      - text: Part four is checked.
  - prompt: Check part five.
    model:
      - calls:
          - {tool: bash, args: {command: echo no five; exit 1}}
      - text: Part five is checked.
  - prompt: Check part six.
    model:
      - calls:
          - {tool: bash, args: {command: echo six}}
        reasoning: Part six is next.
      - text: Part six is checked.
  - prompt: Check part seven.
    model:
      - calls:
          - {tool: bash, args: {command: echo seven}}
          - {tool: bash, args: {command: sleep 0.3; echo seven again}}
      - text: Part seven is checked.
  - prompt: Check part eight.
    model:
      - calls:
          - {tool: bash, args: {command: echo no eight; exit 1}}
      - text: Part eight is checked.
  - prompt: Check part nine.
    model:
      - calls:
          - {tool: bash, args: {command: echo nine}}
        reasoning: Part nine is next.
      - text: Part nine is checked.
  - prompt: Check part ten.
    model:
      - calls:
          - {tool: bash, args: {command: echo ten}}
          - {tool: bash, args: {command: sleep 0.3; echo ten again}}
      - text: Part ten is checked.
only_if:
  does: carry a conversation on
  model_saw: ["Part one is checked."]
