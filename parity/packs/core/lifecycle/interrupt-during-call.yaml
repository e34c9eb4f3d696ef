description: Ctrl-C comes while a command runs. After a resume the call needs a result and must not run again.
tags: [interrupt, resume]
requires: [bash]
turns:
  - prompt: Run the long job.
    model:
      - calls: [{tool: bash, args: {command: echo started >> parity-pack-job.txt; sleep 5}}]
        interrupt: {once_exists: parity-pack-job.txt}
  - prompt: Leave the job. Are you still there?
    model:
      - text: I am here.
only_if:
  does: start the job and then resume the conversation
  remembers: true
  files: {"parity-pack-job.txt": "started\n"}
