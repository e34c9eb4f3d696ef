description: Ctrl-C during a command, and then a second turn.
tags: [interrupt, resume]
requires: [bash]
turns:
  - prompt: Prepare, then run the long job.
    model:
      - calls: [{tool: bash, args: {command: echo prepared}}]
      - calls: [{tool: bash, args: {command: echo started >> parity-pack-job.txt; sleep 5}}]
        interrupt: {once_exists: parity-pack-job.txt}
  - prompt: Leave the job. What had you done?
    model:
      - text: I had prepared it.
only_if:
  does: start the job and then resume the conversation
  remembers: true
  files: {"parity-pack-job.txt": "started\n"}
