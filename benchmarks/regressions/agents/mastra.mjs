// A support agent on Mastra, which streams its answer and keeps its history between launches.
//
// usage: mastra.mjs [--cancel] [--retries] PROMPT

import { homedir } from "node:os";
import { join } from "node:path";

import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { LibSQLStore } from "@mastra/libsql";
import { Memory } from "@mastra/memory";
import { z } from "zod";

const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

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
  model: "openai/gpt-5",
  tools: { order },
  memory: new Memory({ storage: new LibSQLStore({ id: "history", url: `file:${join(homedir(), "history.db")}` }) }),
});

const cancel = new AbortController();
if (has("cancel")) process.once("SIGINT", () => cancel.abort());
const result = await agent.stream(process.argv.at(-1), {
  memory: { thread: "chat", resource: "customer" },
  ...(has("retries") && { modelSettings: { maxRetries: 2 } }),
  abortSignal: cancel.signal,
});
for await (const piece of result.textStream) process.stdout.write(piece);
if (result.error) {
  console.error(result.error);
  process.exitCode = 1;
}
