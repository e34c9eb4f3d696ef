description: Backslashes, quotes and line breaks in arguments are split over one-character fragments.
tags: [arguments, stream]
requires: [bash]
own_tools: {text: "say \"saved\" to C:\\new\\table\n"}
prompt: Save a Windows path.
model:
  - calls:
      - tool: bash
        args:
          command: |-
            printf '%s\n' 'C:\new\table' > parity-pack-path.txt
            echo "say \"saved\""
    stream: {fragment: 1}
  - text: It is saved.
only_if:
  does: run the command
  tool_results: ["saved"]
