prompt: Note that I need milk.
model:
  - calls: [{tool: save_file, args: {file_name: shopping.txt, contents: "  - milk\n"}}]
  - text: It is noted.
