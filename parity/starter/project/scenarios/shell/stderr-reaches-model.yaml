description: The model is told what a failing command wrote to stderr.
files:
  check.sh: |
    echo "2 tests failed" >&2
    exit 1
prompt: Run the checks.
model:
  - calls: [{tool: bash, args: {command: sh check.sh}}]
  - text: Two tests fail.
