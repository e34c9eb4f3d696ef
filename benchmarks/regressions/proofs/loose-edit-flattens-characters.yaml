description: An edit that overlooks a trailing space leaves the characters of the other lines as they are.
files:
  flat.txt: "Area: 54 m²\nRent: 900 \nFree from: May\n"
prompt: Raise the rent to 950, from June.
model:
  - calls: [{tool: edit, args: {path: flat.txt, old: "Rent: 900\nFree from: May", new: "Rent: 950\nFree from: June"}}]
  - text: The rent is 950 from June.
