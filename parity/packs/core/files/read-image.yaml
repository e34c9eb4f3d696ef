description: An image is read beside a text, and another turn follows.
tags: [output, parallel, resume]
requires: [read]
files:
  parity-pack-logo.png:
    base64: iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAF0lEQVR4nGP4z8BAEiJN9aiGUQ1DSgMAkPn/Afnh+ngAAAAASUVORK5CYII=
  parity-pack-notes.txt: "It should be red.\n"
turns:
  - prompt: Is the logo right?
    model:
      - calls: [{tool: read, args: {path: parity-pack-logo.png}}, {tool: read, args: {path: parity-pack-notes.txt}}]
      - text: It is red.
  - prompt: What did you find?
    model:
      - text: What I told you.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
