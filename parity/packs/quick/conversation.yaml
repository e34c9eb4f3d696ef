description: Reasoning, text beside calls, two calls in a reply and awkward text, and then a second turn.
tags: [smoke, resume, history, prompt, answer]
requires: [bash]
own_tools: {text: "first\u2028second"}
files:
  parity-pack-poem.txt: "first\u2028second\n"
turns:
  - prompt: "Check this:\n\n    if ready:\n\tstart()\n\nKeep  it  short."
    model:
      - reasoning: "\nFirst I look around.\n\n"
        text: Let me check.
        calls: [{tool: bash, args: {command: echo working}}]
        usage: {input_tokens: 900, cache_write_tokens: 600, output_tokens: 40, reasoning_tokens: 30}
      - calls:
          - {tool: bash, args: {command: cat parity-pack-poem.txt}}
          - {tool: bash, args: {command: sleep 0.3; echo noted > parity-pack-noted.txt}}
      - reasoning: That is enough.
        text: ["It starts  when ready.\n\n", "  That is all."]
        stream: {fragment: 1}
  - prompt: How do you know?
    model:
      - text: I checked.
only_if:
  does: tell the model what came of the call
  tool_results: [""]
