description: The reply ends cleanly but early, halfway through the text.
milestone: M4
tags: [stream, cut]
prompt: Count to six.
model:
  - {text: one two three four five six, cut: close, repeat: forever}
