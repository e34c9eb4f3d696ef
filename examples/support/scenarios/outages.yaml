description: The model is told when the help pages fail, and the customer when the model does.
tags: [failure]
services:
  help:
    search_help: {text: The index is being rebuilt., is_error: true}
turns:
  - prompt: How do I return a kettle?
    model:
      - calls: [{tool: search_help, args: {query: returns}}]
      - text: I cannot look that up just now.
  - prompt: Please try again.
    model: [{status: 401}]
