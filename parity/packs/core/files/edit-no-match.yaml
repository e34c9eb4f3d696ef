description: The old text is not in the file.
tags: [failure]
requires: [read, edit]
files:
  parity-pack-flags.ini: "cache = off\n"
prompt: Turn tracing on.
model:
  - calls: [{tool: read, args: {path: parity-pack-flags.ini}}]
  - calls: [{tool: edit, args: {path: parity-pack-flags.ini, old: verbose tracing disabled, new: tracing enabled}}]
  - text: There is no such setting.
only_if:
  does: read the file
  tool_results: ["cache = off"]
