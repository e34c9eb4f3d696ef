description: Three server errors in a row, which is where many clients give up.
tags: [retry, failure]
may_fail: true
prompt: Say hello.
model:
  - {status: 500, headers: {retry-after-ms: "1", retry-after: "0"}, repeat: 3}
  - text: Hello.
only_if:
  does: send the prompt to the model
  model_saw: ["Say hello."]
