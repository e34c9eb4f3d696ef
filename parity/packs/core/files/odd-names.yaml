description: Files are read and written whose names a tool might take for a mention or a pattern, or tidy up.
tags: [paths, unicode]
requires: [read, write]
files:
  "@parity-pack-team/plan.txt": "first plan\n"
  "parity-pack-pages/[id].txt": "second plan\n"
  "parity-pack-last\u00a0plan.txt": "third plan\n"
prompt: Read the plans, and sum them up.
model:
  - calls: [{tool: read, args: {path: "@parity-pack-team/plan.txt"}}]
  - calls: [{tool: read, args: {path: "parity-pack-pages/[id].txt"}}]
  - calls: [{tool: read, args: {path: "parity-pack-last\u00a0plan.txt"}}]
  - calls: [{tool: write, args: {path: "@parity-pack-team/all\u00a0plans.txt", content: "three plans\n"}}]
  - text: There are three plans.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
