description: Accents, CJK, emoji and U+2028 pass unchanged through the prompt, a file and the answer.
milestone: M2
tags: [files, unicode]
prompt: Écris 你好 🌍 dans un fichier.
model:
  - calls: [{tool: write, args: {path: 你好.txt, content: "é e\u0301 你好 🌍\u2028fin\n"}}]
  - calls: [{tool: read, args: {path: 你好.txt}}]
  - text: Voilà 🌍
expect:
  final_text: Voilà 🌍
  files: {你好.txt: "é e\u0301 你好 🌍\u2028fin\n"}
