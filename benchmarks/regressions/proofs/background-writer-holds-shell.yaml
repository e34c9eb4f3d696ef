description: A command that leaves a chatty process behind returns when its shell exits.
prompt: Start the watcher.
model:
  - calls: [{tool: bash, args: {command: "(for i in $(seq 400); do printf '\\r'; sleep 0.02; done) & echo started", timeout: 3}}]
  - text: It is running.
