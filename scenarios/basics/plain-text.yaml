description: The model answers at once, and the agent prints the answer.
milestone: M1
tags: [text]
prompt: Say hello.
model:
  - text: Hello.
expect: {final_text: Hello.}
