description: Calls and their results, a failed one too, survive a resume.
tags: [resume]
requires: [bash]
own_tools: any
turns:
  - prompt: Run the two checks.
    model:
      - calls: [{tool: bash, args: {command: echo lint passed}}]
      - calls: [{tool: bash, args: {command: echo tests failed; exit 1}}]
      - text: Lint passed and the tests failed.
  - prompt: Which one failed?
    model:
      - text: The tests.
only_if:
  does: resume a conversation
  remembers: true
  tool_results: ["lint passed", ""]
