description: Composed and decomposed accents are written as given, not normalized.
tags: [unicode]
requires: [write]
own_tools: {text: "caf\u00e9 cafe\u0301"}
prompt: Write both spellings of the word.
model:
  - calls: [{tool: write, args: {path: parity-pack-words.txt, content: "caf\u00e9\ncafe\u0301\n"}}]
  - text: Both are written.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
