description: An instruction file that is reached by two paths is sent once.
files:
  AGENTS.md: "Give every price in euros.\n"
prompt: What does a pear cost?
model:
  - text: Two euros.
expect:
  model_never_saw: ['<project_instructions path="<WORKSPACE>/AGENTS.md">']
