description: A provider that always answers 500 is tried equally often, and then the agent fails.
milestone: M3
tags: [retry, exit]
prompt: Say hello.
model:
  - {status: 500, repeat: forever}
expect: {exit_code: 1}
