prompt: Is the post on strike?
model:
  - search: {query: postal strike, found: [https://news.example/]}
    text: It is not.
    stream: {fragment: 100}
    cut: {how: close, after_events: 5}
  - text: I could not find out.
