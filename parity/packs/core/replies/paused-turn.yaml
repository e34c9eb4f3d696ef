description: The provider pauses a turn after its own search, and waits to be asked to go on.
tags: [finish]
may_fail: true
prompt: When is high tide?
model:
  - text: Let me look further.
    search: {query: high tide, found: [https://tides.example/]}
    finish: pause_turn
  - text: It is at noon.
only_if:
  does: speak Anthropic Messages, where a turn can pause
  dialect: anthropic
