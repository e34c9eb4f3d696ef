description: A read of mixed line ends, and writes of exact text into a new folder, of less than a file held, and of nothing.
tags: [unicode, overwrite, empty, paths]
requires: [read, write]
files:
  parity-pack-status.txt: "a long first draft\nwith a second line\r\n"
prompt: Write the files.
model:
  - calls: [{tool: read, args: {path: parity-pack-status.txt}}]
  - calls: [{tool: write, args: {path: parity-pack-status.txt, content: "done\n"}}]
  - calls: [{tool: write, args: {path: parity-pack-user guide/words.tsv, content: "caf\u00e9\tcafe\u0301 \U0001F600  \n\nno line end"}}]
  - calls: [{tool: write, args: {path: parity-pack-marker.txt, content: ""}}]
  - calls: [{tool: read, args: {path: parity-pack-absent.txt}}]
  - text: They are written.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
