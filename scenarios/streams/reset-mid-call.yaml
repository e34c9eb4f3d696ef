description: The connection is reset halfway through a call, which must not run.
milestone: M4
tags: [stream, cut]
prompt: Write the report.
model:
  - calls: [{tool: write, args: {path: report.txt, content: "All is well.\n"}}]
    cut: reset
    repeat: forever
expect:
  files: {report.txt: null}
