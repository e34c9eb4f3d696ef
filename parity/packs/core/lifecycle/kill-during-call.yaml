description: The agent is killed while a command runs. A resume shows what it had stored by then.
tags: [interrupt, resume]
requires: [bash]
turns:
  - prompt: Prepare, then run the long job.
    model:
      - calls: [{tool: bash, args: {command: echo prepared}}]
      - calls: [{tool: bash, args: {command: echo started >> parity-pack-job.txt; sleep 5}}]
        interrupt: {signal: kill, once_exists: parity-pack-job.txt}
  - prompt: Leave the job. Are you still there?
    model:
      - text: I am here.
only_if:
  does: start the job and then resume the conversation
  remembers: true
  files: {"parity-pack-job.txt": "started\n"}
