// A support desk on Strands Agents for JavaScript. agent.py is its twin: change both or neither.

import { appendFileSync } from "node:fs";
import { homedir } from "node:os";

import { Agent, SessionManager, tool } from "@strands-agents/sdk";
import { OpenAIModel } from "@strands-agents/sdk/models/openai";
import { LocalFileStorage } from "@strands-agents/sdk/storage";
import { z } from "zod";

const getOrder = tool({
  name: "get_order",
  description: "Look an order up.",
  inputSchema: z.object({ order_id: z.string().describe("The order.") }),
  callback: async ({ order_id }) => `Order ${order_id} has shipped.`,
});

const refund = tool({
  name: "refund",
  description: "Refund part of an order.",
  inputSchema: z.object({ order_id: z.string().describe("The order."), cents: z.int().describe("The amount.") }),
  callback: async ({ order_id, cents }) => {
    appendFileSync("refunds.log", `${order_id} ${cents}\n`);
    return `Refunded ${cents} cents of order ${order_id}.`;
  },
});

const agent = new Agent({
  model: new OpenAIModel({ api: "chat", modelId: "gpt-4.1" }),
  systemPrompt: "You are the support desk of a tea shop.",
  tools: [getOrder, refund],
  sessionManager: new SessionManager({ sessionId: "desk", storage: new LocalFileStorage(`${homedir()}/sessions`) }),
  printer: false,
});
const result = await agent.invoke(process.argv[2]);
console.log(result.lastMessage.content.map((block) => (block.type === "textBlock" ? block.text : "")).join(""));
