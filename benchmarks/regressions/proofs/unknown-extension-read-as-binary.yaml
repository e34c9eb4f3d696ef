files:
  app.properties: "port=8080\n"
prompt: Which port does the app use?
model:
  - calls: [{tool: read, args: {path: app.properties}}]
  - text: Port 8080.
