description: The argument fragments of two calls take turns in the stream.
tags: [parallel, stream]
requires: [bash]
own_tools: any
prompt: Print two words.
model:
  - calls:
      - {tool: bash, args: {command: echo apple}}
      - {tool: bash, args: {command: sleep 0.3; echo banana}}
    stream: {interleave: true, fragment: 4}
  - text: Both are printed.
only_if:
  does: stream, and run both commands
  streams: true
  tool_results: ["apple", "banana"]
