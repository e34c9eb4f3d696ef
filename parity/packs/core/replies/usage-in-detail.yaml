description: Two replies report cached and reasoning tokens, which the agent may add up.
tags: [usage]
requires: [bash]
own_tools: any
prompt: Is it working?
model:
  - calls: [{tool: bash, args: {command: echo working}}]
    usage: {input_tokens: 900, cache_write_tokens: 600, output_tokens: 40, reasoning_tokens: 30}
  - text: It is working.
    usage: {input_tokens: 1000, cached_tokens: 600, output_tokens: 50, reasoning_tokens: 20}
only_if:
  does: tell the model what came of the call
  tool_results: [""]
