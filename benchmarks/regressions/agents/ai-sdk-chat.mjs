// A support agent on the AI SDK over Chat Completions, which keeps the questions and answers between launches.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const HISTORY = join(homedir(), "history.json");

const order = tool({
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});

const messages = existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [];
messages.push({ role: "user", content: process.argv.at(-1) });
const { text } = await generateText({
  model: openai.chat("gpt-4.1"),
  system: "Help with orders.",
  messages,
  tools: { order },
  stopWhen: stepCountIs(10),
});
writeFileSync(HISTORY, JSON.stringify([...messages, { role: "assistant", content: text }]));
console.log(text);
