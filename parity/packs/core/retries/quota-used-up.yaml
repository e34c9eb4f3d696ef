description: A 429 says that the quota is used up, which no retry can mend.
tags: [retry, failure]
prompt: Say hello.
model:
  - status: 429
    body:
      error:
        message: You exceeded your current quota, please check your plan and billing details.
        type: insufficient_quota
        code: insufficient_quota
  - text: Hello.
only_if:
  does: send the prompt to the model
  model_saw: ["Say hello."]
