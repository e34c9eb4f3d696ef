description: Codex edits files with `apply_patch`, which it takes out of a shell call and runs itself.
requires: [bash]
files:
  greeting.txt: "hello\nworld\n"
prompt: Greet the moon instead.
model:
  - calls:
      # Sent as typed, because the mapping of `bash` would wrap it in `bash -c`.
      - tool: bash
        raw_args: >-
          {"command": ["apply_patch",
          "*** Begin Patch\n*** Update File: greeting.txt\n@@\n hello\n-world\n+moon\n*** End Patch"]}
  - text: It greets the moon now.
expect:
  files: {greeting.txt: "hello\nmoon\n"}
  final_text: It greets the moon now.
