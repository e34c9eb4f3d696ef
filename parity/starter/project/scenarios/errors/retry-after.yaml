description: After a rate limit, the agent waits as long as it is asked to.
prompt: Say hello.
model:
  - {status: 429, headers: {retry-after: "1"}}
  - text: Hello!
