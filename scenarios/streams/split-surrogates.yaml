description: An emoji arrives as two deltas, each holding half of its surrogate pair.
milestone: M4
tags: [stream, unicode]
prompt: Smile.
model:
  - text: Here you go 😀
    stream: {split: surrogates}
# The Python agent fails here over Chat, also when it is compared with itself.
may_fail: true
