description: Whether the reasoning of an earlier launch is still in the history after a resume.
tags: [history, resume]
requires: [bash]
own_tools: any
turns:
  - prompt: Is the shell working?
    model:
      - reasoning: The simplest check is to print a word.
        calls: [{tool: bash, args: {command: echo working}}]
      - text: It is working.
  - prompt: How do you know?
    model:
      - text: It printed a word.
only_if:
  does: resume a conversation
  remembers: true
