description: A call with an unescaped quote in its arguments does not overwrite the file with half of its text.
may_fail: true
files:
  sign.txt: "Closed on Sundays.\n"
prompt: Put the new notice on the sign.
model:
  - calls: [{tool: write, raw_args: '{"path": "sign.txt", "content": "Ring the "night" bell after ten."}'}]
  - text: The sign has the new notice.
