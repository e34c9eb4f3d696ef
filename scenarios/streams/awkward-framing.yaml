description: Writes that end inside characters, CRLF, comments and no space after the colon change nothing.
milestone: M4
tags: [stream, unicode]
prompt: Greet the world in a file.
model:
  - calls: [{tool: write, args: {path: hi.txt, content: "héllo 世界 🌍\n"}}]
    stream: &awkward {split: bytes, line_end: crlf, comments: true, data_space: false, usage_chunk: true}
  - text: I wrote héllo 世界 🌍
    stream: *awkward
expect:
  final_text: I wrote héllo 世界 🌍
  files: {hi.txt: "héllo 世界 🌍\n"}
