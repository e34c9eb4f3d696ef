// A support agent on LangGraph.js, which streams its answer.

import { tool } from "@langchain/core/tools";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

const order = tool(async ({ number }) => `Order ${number} has shipped.`, {
  name: "order",
  description: "Look an order up.",
  schema: z.object({ number: z.number() }),
});
const agent = createReactAgent({
  llm: new ChatOpenAI({ model: "gpt-4.1" }),
  prompt: "Help with orders.",
  tools: [order],
});

const input = { messages: [{ role: "user", content: process.argv.at(-1) }] };
for await (const [message] of await agent.stream(input, { streamMode: "messages" })) {
  if (message.getType() === "ai") process.stdout.write(message.text);
}
