description: Editing a file with Windows line ends keeps them.
files:
  app.ini: "name = old\r\n"
prompt: Change the name in app.ini to new.
model:
  - calls: [{tool: edit, args: {path: app.ini, old: old, new: new}}]
  - text: I changed the name.
