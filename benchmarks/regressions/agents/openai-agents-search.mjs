// A support agent on the OpenAI Agents SDK that can search the orders. It keeps its history between launches.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { Agent, run, setTracingDisabled, tool, user } from "@openai/agents";
import { z } from "zod";

const HISTORY = join(homedir(), "history.json");
const ORDERS = [
  { number: 1001, customer: "Ada", status: "shipped" },
  { number: 1002, customer: "Grace", status: "being packed" },
];

setTracingDisabled(true);
const orders = tool({
  name: "orders",
  description: "List a customer's orders.",
  parameters: z.object({ customer: z.string() }),
  execute: async ({ customer }) => ORDERS.filter((order) => order.customer === customer),
});
const agent = new Agent({ name: "support", instructions: "Help with orders.", model: "gpt-4.1", tools: [orders] });

const earlier = existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [];
const result = await run(agent, [...earlier, user(process.argv.at(-1))]);
writeFileSync(HISTORY, JSON.stringify(result.history));
console.log(result.finalOutput ?? "");
