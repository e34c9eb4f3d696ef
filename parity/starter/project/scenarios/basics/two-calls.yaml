description: Two calls in one reply both run, and their results go back in order.
# Each agent gets its own fresh workspace with these files.
files:
  todo.txt: "buy milk\n"
  done.txt: "walk the dog\n"
prompt: What is left to do?
model:
  - calls:
      - {tool: read, args: {path: todo.txt}}
      - {tool: read, args: {path: done.txt}}
    # An agent that streams gets the two calls in alternating fragments.
    stream: {interleave: true}
  - text: You still have to buy milk.
expect:
  tool_calls: [read, read]
