description: Eight turns with a call in each, all of which must still be in the history at the end.
tags: [history, resume, slow]
requires: [bash]
own_tools: any
turns:
  - prompt: Do step one.
    model: [{calls: [{tool: bash, args: {command: echo one}}]}, {text: Step one is done.}]
  - prompt: Do step two.
    model: [{calls: [{tool: bash, args: {command: echo two}}]}, {text: Step two is done.}]
  - prompt: Do step three.
    model: [{calls: [{tool: bash, args: {command: echo three}}]}, {text: Step three is done.}]
  - prompt: Do step four.
    model: [{calls: [{tool: bash, args: {command: echo four}}]}, {text: Step four is done.}]
  - prompt: Do step five.
    model: [{calls: [{tool: bash, args: {command: echo five}}]}, {text: Step five is done.}]
  - prompt: Do step six.
    model: [{calls: [{tool: bash, args: {command: echo six}}]}, {text: Step six is done.}]
  - prompt: Do step seven.
    model: [{calls: [{tool: bash, args: {command: echo seven}}]}, {text: Step seven is done.}]
  - prompt: Do step eight.
    model: [{calls: [{tool: bash, args: {command: echo eight}}]}, {text: Step eight is done.}]
only_if:
  does: carry a conversation on
  model_saw: ["Step one is done."]
