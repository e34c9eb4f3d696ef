description: A server error meets a history that holds reasoning and a call.
tags: [resume, history, retry]
requires: [bash]
own_tools: any
may_fail: true
turns:
  - prompt: Is it working?
    model:
      - reasoning: A word will show it.
        calls: [{tool: bash, args: {command: echo working}}]
      - {reasoning: It printed the word., text: It is working.}
  - prompt: What did you find?
    model:
      - {status: 500, headers: {retry-after-ms: "1", retry-after: "0"}}
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
