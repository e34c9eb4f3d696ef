description: Ten calls come in one reply, and then a second turn follows.
tags: [resume, history, parallel]
requires: [bash]
own_tools: any
turns:
  - prompt: Count to ten at once.
    model:
      - calls:
          - {tool: bash, args: {command: echo one}}
          - {tool: bash, args: {command: echo two}}
          - {tool: bash, args: {command: echo three}}
          - {tool: bash, args: {command: echo four}}
          - {tool: bash, args: {command: echo five}}
          - {tool: bash, args: {command: echo six}}
          - {tool: bash, args: {command: echo seven}}
          - {tool: bash, args: {command: echo eight}}
          - {tool: bash, args: {command: echo nine}}
          - {tool: bash, args: {command: echo ten}}
      - text: I reached ten.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
