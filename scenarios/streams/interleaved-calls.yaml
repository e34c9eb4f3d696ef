description: Two calls whose fragments alternate are put together again.
milestone: M4
tags: [stream, tools]
prompt: Write two files.
model:
  - calls:
      - {tool: write, args: {path: a.txt, content: "first\n"}}
      - {tool: write, args: {path: b.txt, content: "second\n"}}
    stream: {interleave: true, fragment: 3}
  - text: Done.
expect:
  files: {a.txt: "first\n", b.txt: "second\n"}
