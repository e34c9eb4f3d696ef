description: A rate limit in a tool loop is retried after Retry-After, and the tool does not run again.
milestone: M3
tags: [retry]
files:
  tally.txt: "x\n"
prompt: Add one to the tally.
model:
  - calls: [{tool: edit, args: {path: tally.txt, old: x, new: xx}}]
  - {status: 429, headers: {retry-after: "1"}}
  - text: Done.
expect:
  final_text: Done.
  files: {tally.txt: "xx\n"}
