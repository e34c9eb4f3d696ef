// A support desk on the OpenAI Agents SDK for JavaScript. agent.py is its twin: change both or neither.

import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";

import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";

const HISTORY = `${homedir()}/history.json`;

const getOrder = tool({
  name: "get_order",
  description: "Look an order up.",
  parameters: z.object({ order_id: z.string() }),
  execute: async ({ order_id }) => `Order ${order_id} has shipped.`,
});

const refund = tool({
  name: "refund",
  description: "Refund part of an order.",
  parameters: z.object({ order_id: z.string(), cents: z.int() }),
  execute: async ({ order_id, cents }) => {
    appendFileSync("refunds.log", `${order_id} ${cents}\n`);
    return `Refunded ${cents} cents of order ${order_id}.`;
  },
});

setTracingDisabled(true);
const agent = new Agent({
  name: "desk",
  model: "gpt-4.1",
  instructions: "You are the support desk of a tea shop.",
  tools: [getOrder, refund],
});
const history = existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [];
const result = await run(agent, [...history, { role: "user", content: process.argv[2] }], { stream: true, maxTurns: 30 });
for await (const _ of result);
await result.completed;
writeFileSync(HISTORY, JSON.stringify(result.history));
console.log(result.finalOutput ?? "");
