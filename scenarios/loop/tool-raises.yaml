description: A tool raises. The model is told, and the agent carries on.
milestone: M5
tags: [tools, errors]
prompt: Deploy the project.
model:
  - calls: [{tool: deploy, args: {}}]
  - text: The deployment failed.
expect:
  final_text: The deployment failed.
  files: {deploy.log: "started\n"}
