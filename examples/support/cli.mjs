// A support desk with only business tools and a structured answer, as a command on the AI SDK.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { openai } from "@ai-sdk/openai";
import { isStepCount, Output, streamText, tool } from "ai";
import { z } from "zod";

const store = `${homedir()}/desk.json`;
const messages = existsSync(store) ? JSON.parse(readFileSync(store, "utf8")) : [];
messages.push({ role: "user", content: process.argv[2] });
writeFileSync(store, JSON.stringify(messages));

const result = streamText({
  model: openai.chat("gpt-4.1"),
  instructions: "You are the support desk of a tea shop.",
  messages,
  tools: {
    get_order: tool({
      description: "Look an order up.",
      inputSchema: z.object({ order_id: z.string() }),
      execute: ({ order_id }) => ({ id: order_id, total: 20 }),
    }),
    refund: tool({
      description: "Refund an amount in dollars.",
      inputSchema: z.object({ order_id: z.string(), amount: z.number().positive().max(500) }),
      execute: ({ amount }) => ({ refunded: amount }),
    }),
  },
  output: Output.object({ schema: z.object({ reply: z.string(), status: z.enum(["resolved", "escalated"]) }) }),
  stopWhen: isStepCount(50),
});
const { reply } = await result.output;
writeFileSync(store, JSON.stringify([...messages, ...(await result.responseMessages)]));
console.log(reply);
