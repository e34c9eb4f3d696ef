// The same agent as chain.py, on LangChain.js.
import { awaitAllCallbacks } from "@langchain/core/callbacks/promises";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const tickets = new Map();
const open = ({ email }) => {
  const id = crypto.randomUUID();
  tickets.set(id, email);
  return { id };
};
const close = ({ ticket }) => ({ told: tickets.get(ticket) ?? "nobody" });
const tools = [
  tool(open, { name: "open_ticket", description: "Open a ticket.", schema: z.object({ email: z.string() }) }),
  tool(close, { name: "close_ticket", description: "Close a ticket.", schema: z.object({ ticket: z.string() }) }),
];
const agent = createAgent({ model: "openai:gpt-4.1", tools, systemPrompt: "You are a help desk." });
const { messages } = await agent.invoke({ messages: [process.argv[3]] });
console.log(messages.at(-1).text);
await awaitAllCallbacks();
