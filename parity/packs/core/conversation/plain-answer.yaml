description: One prompt gets one answer, with no tool.
tags: [smoke]
prompt: Say hello.
model:
  - text: Hello.
