description: A Windows file keeps its line ends and its byte order mark, on disk and on the way to the model.
milestone: M2
tags: [files, unicode]
files:
  app.ini: "\uFEFF[app]\r\nname = old\r\n"
prompt: Change the name in app.ini to new, and check it.
model:
  - calls: [{tool: edit, args: {path: app.ini, old: old, new: new}}]
  - calls: [{tool: read, args: {path: app.ini}}]
  - text: Done.
expect:
  files: {app.ini: "\uFEFF[app]\r\nname = new\r\n"}
