prompt: Can I get a refund?
model:
  - {reasoning: I need the number., redacted: true, text: "Which order do you mean?"}
