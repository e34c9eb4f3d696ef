description: One message comes as three parts of text.
tags: [answer]
prompt: Name three colours.
model:
  - text: ["Red, ", "green ", "and blue."]
only_if:
  does: print the answer
  final_text_contains: "blue"
