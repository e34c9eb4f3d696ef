description: The arguments are not JSON. The model is told, and nothing is written.
milestone: M5
tags: [arguments]
prompt: Write a.txt.
model:
  - calls: [{tool: write, raw_args: '{"path": "a.txt", "content": "hel'}]
  - text: That did not work.
expect:
  final_text: That did not work.
  files: {a.txt: null}
