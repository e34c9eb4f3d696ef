description: A rejected key is not retried, and the agent fails.
milestone: M3
tags: [retry, exit]
prompt: Say hello.
model:
  - {status: 401, repeat: forever}
expect: {exit_code: 1}
