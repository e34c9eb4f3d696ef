description: Twenty-four rounds of calls fill any window of messages, and then a second turn follows.
tags: [resume, history, slow]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Work through the list.
    model:
      - calls: [{tool: bash, args: {command: echo item 1}}]
      - calls: [{tool: bash, args: {command: echo item 2}}]
      - calls: [{tool: bash, args: {command: echo item 3}}]
      - calls: [{tool: bash, args: {command: echo item 4}}]
      - calls: [{tool: bash, args: {command: echo item 5}}]
      - calls: [{tool: bash, args: {command: echo item 6}}]
      - calls: [{tool: bash, args: {command: echo item 7}}]
      - calls: [{tool: bash, args: {command: echo item 8}}]
      - calls: [{tool: bash, args: {command: echo item 9}}]
      - calls: [{tool: bash, args: {command: echo item 10}}]
      - calls: [{tool: bash, args: {command: echo item 11}}]
      - calls: [{tool: bash, args: {command: echo item 12}}]
      - calls: [{tool: bash, args: {command: echo item 13}}]
      - calls: [{tool: bash, args: {command: echo item 14}}]
      - calls: [{tool: bash, args: {command: echo item 15}}]
      - calls: [{tool: bash, args: {command: echo item 16}}]
      - calls: [{tool: bash, args: {command: echo item 17}}]
      - calls: [{tool: bash, args: {command: echo item 18}}]
      - calls: [{tool: bash, args: {command: echo item 19}}]
      - calls: [{tool: bash, args: {command: echo item 20}}]
      - calls: [{tool: bash, args: {command: echo item 21}}]
      - calls: [{tool: bash, args: {command: echo item 22}}]
      - calls: [{tool: bash, args: {command: echo item 23}}]
      - calls: [{tool: bash, args: {command: echo item 24}}]
      - text: The list is done.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
