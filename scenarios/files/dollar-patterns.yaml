description: New text that looks like a replacement pattern is written as it is.
milestone: M2
tags: [files]
files:
  price.txt: "price: TODO\n"
prompt: Fill in the price.
model:
  - calls: [{tool: edit, args: {path: price.txt, old: TODO, new: '$& $$ $1 \1'}}]
  - text: Done.
expect:
  files: {price.txt: "price: $& $$ $1 \\1\n"}
