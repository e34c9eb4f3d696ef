description: An edited script is still executable.
milestone: M2
tags: [files]
files:
  run.sh: {text: "echo old\n", mode: "755"}
prompt: Make run.sh print new.
model:
  - calls: [{tool: edit, args: {path: run.sh, old: old, new: new}}]
  - text: Done.
expect:
  files: {run.sh: "echo new\n"}
