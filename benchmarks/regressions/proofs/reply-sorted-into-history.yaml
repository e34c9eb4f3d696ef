description: Each message of the history is stamped a millisecond later than the last, so it takes hundreds to outrun the clock.
setup:
  - - node
    - -e
    - |
      const roles = ["user", "assistant"];
      const chat = Array.from({ length: 1500 }, (_, n) => ({ role: roles[n % 2], content: "Hi." }));
      fs.writeFileSync("chat.json", JSON.stringify(chat));
prompt: Where is order 1001?
model:
  - calls: [{tool: order, args: {number: 1001}}]
    # A reply that comes sooner than the last of those stamps is misplaced by the good release too.
    delay: 2
  - text: It has shipped.
