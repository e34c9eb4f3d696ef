prompt: Tell the team's chat that I am late.
model:
  - calls: [{tool: message, args: {content: Ada is late., channel: telegram, chat_id: team}}]
  - text: I have told them.
