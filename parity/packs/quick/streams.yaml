description: Seven rounds, each in another legal spelling of a stream.
tags: [stream, unicode, history]
requires: [bash]
own_tools: {text: héllo 世界 😀}
prompt: Count to seven.
model:
  - calls: [{tool: bash, args: {command: echo one}}]
    stream: {fragment: 1}
  - calls: [{tool: bash, args: {command: "echo 'two héllo 世界 😀'"}}]
    stream: {split: bytes}
  - calls: [{tool: bash, args: {command: echo three}}]
    stream: {line_end: crlf}
  - calls: [{tool: bash, args: {command: echo four}}]
    stream: {comments: true}
  - calls:
      - {tool: bash, args: {command: echo five}}
      - {tool: bash, args: {command: sleep 0.3; echo six}}
    stream: {interleave: true, fragment: 4}
  - calls: [{tool: bash, args: {command: echo seven}}]
    stream: {data_space: false}
  - text: "A stream ends with\n\ndata: [DONE]\n\nand so does this count."
    stream: {fragment: 40}
only_if:
  does: tell the model what came of the call
  tool_results: [""]
