// A small order desk on the AI SDK, which keeps its history in the home folder.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, tool } from "ai";
import { z } from "zod";

const ORDERS = { "A-17": "delivered", "A-18": "on its way" };
const store = `${homedir()}/history.json`;
const messages = existsSync(store) ? JSON.parse(readFileSync(store, "utf8")) : [];
messages.push({ role: "user", content: process.argv[2] });

const result = await generateText({
  model: openai.chat("gpt-4.1"),
  instructions: "You look after orders.",
  messages,
  tools: {
    look_up: tool({
      description: "Look up an order, such as A-17.",
      inputSchema: z.object({ order_id: z.string() }),
      execute: ({ order_id }) => ORDERS[order_id] ?? "No such order.",
    }),
    refund: tool({
      description: "Refund part of an order.",
      inputSchema: z.object({ order_id: z.string(), cents: z.int() }),
      execute: ({ order_id, cents }) => `Refunded ${cents} cents of order ${order_id}.`,
    }),
  },
  stopWhen: isStepCount(50),
});
writeFileSync(store, JSON.stringify([...messages, ...result.responseMessages]));
console.log(result.text);
