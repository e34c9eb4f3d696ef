description: Edits of files with CRLF, a BOM, mode 755 and a link, with awkward texts, and two of one file.
tags: [line-ends, modes, escapes, parallel]
requires: [bash, read, edit]
files:
  app.ini: "\ufeff[app]\r\nhost = alpha\r\nmode = debug\r\n"
  run.sh: {text: "#!/bin/sh\necho $(((a + b) * 2))\n", mode: "755"}
  real.ini: "cache = off\ntrace = off\n"
prompt: Make the changes.
model:
  - calls: [{tool: bash, args: {command: ln -s real.ini link.ini}}]
  - calls:
      - {tool: read, args: {path: app.ini}}
      - {tool: read, args: {path: run.sh}}
      - {tool: read, args: {path: link.ini}}
  - calls:
      - {tool: edit, args: {path: app.ini, old: alpha, new: beta}}
      - {tool: edit, args: {path: app.ini, old: debug, new: release}}
  - calls: [{tool: edit, args: {path: run.sh, old: "$(((a + b) * 2))", new: '$$NAME "$&" \1'}}]
  - calls: [{tool: edit, args: {path: link.ini, old: "off", new: "on"}}]
  - calls: [{tool: edit, args: {path: link.ini, old: cache, new: store}}]
  - text: They are made.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
