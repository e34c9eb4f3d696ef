// A support agent on TanStack AI with Claude, which can search the web and streams its answer.

import { chat, maxIterations, toolDefinition } from "@tanstack/ai";
import { anthropicText } from "@tanstack/ai-anthropic";
import { webSearchTool } from "@tanstack/ai-anthropic/tools";
import { z } from "zod";

const order = toolDefinition({
  name: "order",
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
}).server(async ({ number }) => `Order ${number} has shipped.`);

const events = chat({
  adapter: anthropicText("claude-sonnet-4-5"),
  systemPrompts: ["Help with orders."],
  messages: [{ role: "user", content: process.argv.at(-1) }],
  tools: [order, webSearchTool({ type: "web_search_20250305", name: "web_search" })],
  agentLoopStrategy: maxIterations(10),
});
for await (const event of events) {
  if (event.type === "TEXT_MESSAGE_CONTENT") process.stdout.write(event.delta);
  if (event.type === "RUN_ERROR") throw new Error(event.message);
}
