prompt: Hello.
may_fail: true
model: [{status: 400}, {text: Hello.}]
