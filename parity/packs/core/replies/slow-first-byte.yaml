description: The reply takes three seconds to begin.
tags: [slow]
prompt: Say hello.
model:
  - {text: Hello., delay: 3}
only_if:
  does: print the answer
  final_text_contains: "Hello"
