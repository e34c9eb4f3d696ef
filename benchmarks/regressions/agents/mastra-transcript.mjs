// A support agent on Mastra, which keeps the questions and answers in `chat.json` in its folder.

import { existsSync, readFileSync, writeFileSync } from "node:fs";

import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";

const HISTORY = "chat.json";

const order = createTool({
  id: "order",
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const agent = new Agent({
  id: "support",
  name: "support",
  instructions: "Help with orders.",
  model: "openai/gpt-4.1",
  tools: { order },
});

const messages = existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [];
messages.push({ role: "user", content: process.argv.at(-1) });
const { text } = await agent.generate(messages);
writeFileSync(HISTORY, JSON.stringify([...messages, { role: "assistant", content: text }]));
console.log(text);
