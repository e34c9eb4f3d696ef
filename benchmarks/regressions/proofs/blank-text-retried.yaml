may_fail: true
prompt: Where is order 7?
model:
  - {text: [""], finish: length}
  - text: It has shipped.
