description: A sub-agent rates a ticket while the help pages are searched. The answer quotes the new row's id.
services:
  help:
    search_help: Broken goods are replaced within five days.
conversations:
  rater: {when: {has_tools: false}, model: [{text: high}]}
prompt: The teapot in order A1 came broken.
model:
  - calls:
      - {tool: open_ticket, args: {order_id: A1, summary: Broken teapot}}
      - {tool: search_help, args: {query: Broken goods}}
  - take: {ticket: {jmespath: "[0].ticket"}}
    text: '{"reply": "We will replace it. Your ticket is {ticket}.", "status": "escalated"}'
