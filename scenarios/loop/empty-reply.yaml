description: The reply has neither text nor calls, which is null content in Chat and an empty output list in Responses.
milestone: M5
tags: [text]
prompt: Say hello.
model:
  - {finish: stop}
  # Only an agent that asks again gets this far.
  - text: Hello.
