// A support agent on Mastra 0.10, which takes its model from the AI SDK.

import { createOpenAI } from "@ai-sdk/openai";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";

const openai = createOpenAI({ baseURL: process.env.OPENAI_BASE_URL });
const order = createTool({
  id: "order",
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ context }) => `Order ${context.number} has shipped.`,
});
const agent = new Agent({ name: "support", instructions: "Help with orders.", model: openai("gpt-4.1"), tools: { order } });

const { text } = await agent.generate([{ role: "user", content: process.argv.at(-1) }]);
console.log(text);
