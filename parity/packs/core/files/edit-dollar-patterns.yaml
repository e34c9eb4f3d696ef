description: The new text holds $&, $$ and \1, which replace functions expand.
tags: [escapes]
requires: [read, edit]
files:
  parity-pack-rules.txt: "show:\n\techo TODO\n"
prompt: Fill in the rule.
model:
  - calls: [{tool: read, args: {path: parity-pack-rules.txt}}]
  - calls: [{tool: edit, args: {path: parity-pack-rules.txt, old: TODO, new: '$$NAME "$&" \1'}}]
  - text: It is filled in.
only_if:
  does: read the file
  tool_results: ["TODO"]
