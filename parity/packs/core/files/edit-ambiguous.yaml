description: The old text is in the file twice.
tags: [failure]
requires: [read, edit]
files:
  parity-pack-flags.ini: "cache = off\ntrace = off\n"
prompt: Turn the cache on.
model:
  - calls: [{tool: read, args: {path: parity-pack-flags.ini}}]
  - calls: [{tool: edit, args: {path: parity-pack-flags.ini, old: "off", new: "on"}}]
  - text: I should have been more exact.
only_if:
  does: read the file
  tool_results: ["cache = off"]
