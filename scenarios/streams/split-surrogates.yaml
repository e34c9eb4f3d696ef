description: An emoji arrives as two deltas, each holding half of its surrogate pair.
milestone: M4
tags: [stream, unicode]
prompt: Smile.
model:
  - text: Here you go 😀
    stream: {split: surrogates}
