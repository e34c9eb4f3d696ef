turns:
  - prompt: Was I charged twice?
    model:
      - calls: [{tool: delegate_task, args: {task: Look for a double charge., targetAgents: [billing]}}]
      - text: There is one charge.
      - text: You were charged once.
  - prompt: Thank you.
    model: [{text: You are welcome.}]
