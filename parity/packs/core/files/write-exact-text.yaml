description: Trailing spaces, a tab and the lack of a last line end are written as given.
tags: [line-ends]
requires: [write]
prompt: Write the table.
model:
  - calls: [{tool: write, args: {path: parity-pack-table.tsv, content: "name\tnote  \n\nlast\tno line end"}}]
  - text: It is written.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
