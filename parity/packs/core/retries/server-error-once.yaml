description: One 500 is followed by the answer.
tags: [retry]
prompt: Say hello.
model:
  - {status: 500, headers: {retry-after-ms: "1", retry-after: "0"}}
  - text: Hello.
