description: Two different calls carry the same id.
milestone: M5
tags: [tools, exit]
prompt: Add 1 and 2, and then 3 and 4.
model:
  - calls: [{tool: add, args: {a: 1, b: 2}, id: call_same}]
  - calls: [{tool: add, args: {a: 3, b: 4}, id: call_same}]
  - text: The sums are 3 and 7.
# Both SDKs refuse the second call, so the last step is never played.
may_fail: true
expect: {exit_code: 1}
