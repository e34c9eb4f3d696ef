description: The answer is prose with a block of JSON, whatever form the agent asked for.
tags: [answer]
may_fail: true
fit_answers: false
prompt: Is it working?
model:
  - text: "Here it is:\n```json\n{\"reply\": \"It is working.\"}\n```"
  - text: It is working.
only_if:
  does: send the prompt to the model
  model_saw: ["Is it working?"]
