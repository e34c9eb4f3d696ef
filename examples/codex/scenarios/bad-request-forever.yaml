description: Every request gets a 400, which shows how often the agent tries and whether it ever exits.
tags: [failure, slow]
prompt: Say hello.
model:
  - {status: 400, repeat: forever}
