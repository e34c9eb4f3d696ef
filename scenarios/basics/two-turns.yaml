description: A second turn carries the first turn's prompt, call, result and answer.
milestone: M1
tags: [history]
turns:
  - prompt: Note that the code is 1234.
    model:
      - calls: [{tool: write, args: {path: code.txt, content: "1234\n"}}]
      - text: Noted.
  - prompt: What was the code?
    model:
      - calls: [{tool: read, args: {path: code.txt}}]
      - text: It was 1234.
expect: {final_text: It was 1234.}
