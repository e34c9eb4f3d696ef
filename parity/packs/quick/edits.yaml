description: Edits of files with CRLF, a BOM, mode 755 and a link, with awkward texts, and two of one file.
tags: [line-ends, modes, escapes, parallel]
requires: [bash, read, edit]
files:
  parity-pack-app.ini: "\ufeff[app]\r\nhost = alpha\r\nmode = debug\r\n"
  parity-pack-run.sh: {text: "#!/bin/sh\necho $(((a + b) * 2))\n", mode: "755"}
  parity-pack-real.ini: "cache = off\ntrace = off\n"
prompt: Make the changes.
model:
  - calls: [{tool: bash, args: {command: ln -s parity-pack-real.ini parity-pack-link.ini}}]
  - calls:
      - {tool: read, args: {path: parity-pack-app.ini}}
      - {tool: read, args: {path: parity-pack-run.sh}}
      - {tool: read, args: {path: parity-pack-link.ini}}
  - calls:
      - {tool: edit, args: {path: parity-pack-app.ini, old: alpha, new: beta}}
      - {tool: edit, args: {path: parity-pack-app.ini, old: debug, new: release}}
  - calls: [{tool: edit, args: {path: parity-pack-run.sh, old: "$(((a + b) * 2))", new: '$$NAME "$&" \1'}}]
  - calls: [{tool: edit, args: {path: parity-pack-link.ini, old: "off", new: "on"}}]
  - calls: [{tool: edit, args: {path: parity-pack-link.ini, old: cache, new: store}}]
  - text: They are made.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
