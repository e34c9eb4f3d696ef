description: An overload, a gateway's page of HTML and a timeout each come once.
tags: [retry]
requires: [bash]
own_tools: any
prompt: Check twice.
model:
  - {status: 529, headers: {retry-after-ms: "1"}}
  - calls: [{tool: bash, args: {command: echo once}}]
  - status: 502
    headers: {content-type: text/html, retry-after-ms: "1"}
    body: <html><body><h1>502 Bad Gateway</h1></body></html>
  - calls: [{tool: bash, args: {command: echo twice}}]
  - {status: 408, headers: {retry-after-ms: "1"}}
  - text: Both checks passed.
only_if:
  does: send the prompt to the model
  model_saw: ["Check twice."]
