description: Accents, CJK, right-to-left text and a joined emoji pass through prompt, command, result and answer.
tags: [unicode]
requires: [bash]
own_tools: {text: "你好, שלום, 👩‍💻"}
prompt: "Répète : 你好, שלום, 👩‍💻"
model:
  - calls: [{tool: bash, args: {command: "echo '你好, שלום, 👩‍💻' | tee parity-pack-echo.txt"}}]
  - text: "Voilà : 你好, שלום, 👩‍💻"
only_if:
  does: run the command
  tool_results: ["你好"]
