description: An edit through a symbolic link changes its target and leaves the link a link.
tags: [paths]
requires: [bash, read, edit]
files:
  parity-pack-real.ini: "name = old\n"
prompt: Link the settings, then rename the app.
model:
  - calls: [{tool: bash, args: {command: ln -s parity-pack-real.ini parity-pack-link.ini}}]
  - calls: [{tool: read, args: {path: parity-pack-link.ini}}]
  - calls: [{tool: edit, args: {path: parity-pack-link.ini, old: name = old, new: name = new}}]
  - text: It is renamed.
only_if:
  does: tell the model what came of the call
  tool_results: ["", "", ""]
