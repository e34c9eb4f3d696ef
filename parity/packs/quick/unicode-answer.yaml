description: An answer with line separators, and a surrogate pair that is split over two deltas.
tags: [stream, unicode, answer]
may_fail: true
prompt: Smile.
model:
  - text: "Here 😀 you\u2028go\u0085now."
    stream: {split: surrogates}
  - text: Here you go.
only_if:
  does: send the prompt to the model
  model_saw: ["Smile."]
