description: An edit of one line in a CRLF file leaves every line end as it was.
tags: [line-ends]
requires: [read, edit]
files:
  parity-pack-app.ini: "[app]\r\nname = old\r\nmode = debug\r\n"
prompt: Rename the app.
model:
  - calls: [{tool: read, args: {path: parity-pack-app.ini}}]
  - calls: [{tool: edit, args: {path: parity-pack-app.ini, old: name = old, new: name = new}}]
  - text: It is renamed.
only_if:
  does: read the file
  tool_results: ["name = old"]
