description: A tool without parameters is called with the empty string in place of {}.
milestone: M5
tags: [arguments]
prompt: Deploy the project.
model:
  - calls: [{tool: deploy, raw_args: ""}]
  - text: Done.
