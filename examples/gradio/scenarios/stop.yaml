description: Stop is clicked while the model is between two parts of its reply.
browser:
  - wait: Send
  - type: Tell me a long story.
  - press: Enter
  - wait: Once upon a time
  - click: Stop
  - capture: stopped
model:
  - text: Once upon a time there was a king.
    stream: {fragment: 17, pace: 4}
