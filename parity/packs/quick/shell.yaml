description: Commands that fail, race, stay in the background, or print too much or what is not UTF-8.
tags: [output, long-output, parallel, failure, background]
requires: [bash]
files:
  parity-pack-latin1.txt: {base64: Y2Fm6SBjcuhtZQo=}
  parity-pack-faces.awk: |
    BEGIN { printf "%s", lead; for (i = 0; i < 30000; i++) printf "😀"; print lead }
prompt: Run the checks.
model:
  - calls: [{tool: bash, args: {command: "echo 'warning: old flag' >&2"}}]
  - calls:
      - {tool: bash, args: {command: sleep 0.6; echo first >> parity-pack-log.txt; echo slow}}
      - {tool: bash, args: {command: echo second >> parity-pack-log.txt; echo quick}}
  - calls:
      - {tool: bash, args: {command: test -f parity-pack-app.lock}}
      - {tool: bash, args: {command: sleep 0.3; echo ran > parity-pack-after.txt}}
  - calls: [{tool: bash, args: {command: (sleep 2; echo late) & echo started}}]
  - calls: [{tool: bash, args: {command: seq 1 20000; echo one test failed}}]
  - calls: [{tool: bash, args: {command: awk -f parity-pack-faces.awk}}]
  - calls: [{tool: bash, args: {command: awk -v lead=x -f parity-pack-faces.awk}}]
  - calls: [{tool: bash, args: {command: cat parity-pack-latin1.txt}}]
  - text: One test failed.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
