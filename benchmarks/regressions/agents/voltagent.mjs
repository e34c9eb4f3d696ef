// A support agent on VoltAgent with a colleague for bills, which keeps its history between launches.

import { homedir } from "node:os";
import { join } from "node:path";

import { createOpenAI } from "@ai-sdk/openai";
import { Agent, createTool, Memory } from "@voltagent/core";
import { LibSQLMemoryAdapter } from "@voltagent/libsql";
import { z } from "zod";

const model = createOpenAI().chat("gpt-4.1");
const memory = new Memory({ storage: new LibSQLMemoryAdapter({ url: `file:${join(homedir(), "history.db")}` }) });
const order = createTool({
  name: "order",
  description: "Look an order up.",
  parameters: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const billing = new Agent({ name: "billing", instructions: "Help with bills.", model, memory });
const agent = new Agent({ name: "support", instructions: "Help with orders.", model, memory, tools: [order], subAgents: [billing] });

const { text } = await agent.generateText(process.argv.at(-1), { userId: "customer", conversationId: "chat" });
console.log(JSON.stringify({ answer: text }));
// The library leaves timers running.
process.exit();
