description: Two turns, with a retry, a file and a probe.
files:
  given.sh: {text: "echo hi\n", mode: "755"}
probes:
  count: {file: out.json, jmespath: n}
turns:
  - prompt: Save it.
    model:
      - {status: 429}
      - calls: [{tool: write, args: {path: out.json, text: '{"n": 9007199254740993}'}}]
      - text: Saved.
  - prompt: Thanks.
    model: [{text: Welcome.}]
expect: {exit_code: 0}
