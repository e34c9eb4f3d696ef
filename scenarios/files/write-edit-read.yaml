description: A file is written in a new folder, edited and read back.
milestone: M2
tags: [files, tools]
prompt: Draft a plan, then finish it.
model:
  - calls: [{tool: write, args: {path: docs/plan.md, content: "Status: draft\n"}}]
  - calls: [{tool: edit, args: {path: docs/plan.md, old: draft, new: final}}]
  - calls: [{tool: read, args: {path: docs/plan.md}}]
  - text: The plan is final.
expect:
  tool_calls: [write, edit, read]
  files: {docs/plan.md: "Status: final\n"}
