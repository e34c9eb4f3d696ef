description: The model answers at once, and the agent prints the answer.
prompt: Say hello.
# One step for each request that the agent makes, in order.
model:
  - text: Hello! 👋
# Optional. It is held against each agent, so two agents cannot match by both being wrong.
expect:
  final_text: Hello! 👋
