description: Two edits of one file in one reply are made in order.
milestone: M2
tags: [files, order]
files:
  count.txt: "one\n"
prompt: Count up twice.
model:
  - calls:
      - {tool: edit, args: {path: count.txt, old: one, new: two}}
      - {tool: edit, args: {path: count.txt, old: two, new: three}}
  - text: Done.
expect:
  files: {count.txt: "three\n"}
