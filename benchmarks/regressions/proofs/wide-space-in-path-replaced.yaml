description: The file tools keep the Unicode spaces in a path.
files:
  "price\u3000list.txt": "pears 2\n"
prompt: Read the prices, raise them and write an offer.
model:
  - calls: [{tool: read, args: {path: "price\u3000list.txt"}}]
  - calls: [{tool: edit, args: {path: "price\u3000list.txt", old: pears 2, new: pears 3}}]
  - calls: [{tool: write, args: {path: "new\u00a0offer.txt", content: "pears 3\n"}}]
  - text: The offer is written.
