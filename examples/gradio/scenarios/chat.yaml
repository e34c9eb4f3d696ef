description: A streamed reply with markup in it, a tool call, and a reload.
browser:
  - wait: Send
  - capture: start
  - type: How do I make text bold?
  - press: Enter
  - wait: That is all.
  - capture: reply
  - type: What is the weather in Oslo?
  - click: Send
  - wait: Take sunglasses.
  - capture: tool
  - reload: true
  - wait: Send
  - capture: reloaded
model:
  - text: Write `<b>` for **bold**, and never <bold>. That is all.
    stream: {fragment: 8, pace: 0.05}
  # Gradio shows and hides Stop with two requests, which can cross if the reply comes at once.
  - calls: [{tool: weather, args: {city: Oslo}}]
    delay: 0.5
  - text: Take sunglasses.
