description: The old text holds characters that mean something in a regular expression.
tags: [escapes]
requires: [read, edit]
files:
  parity-pack-calc.py: "total = (a + b) * rates[0]\n"
prompt: Use the second rate.
model:
  - calls: [{tool: read, args: {path: parity-pack-calc.py}}]
  - calls: [{tool: edit, args: {path: parity-pack-calc.py, old: "(a + b) * rates[0]", new: "(a + b) * rates[1]"}}]
  - text: It uses the second rate.
only_if:
  does: read the file
  tool_results: ["rates[0]"]
