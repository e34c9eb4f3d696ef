// A support agent on the AI SDK with Claude, Gemini or GPT, which keeps its history between launches.
//
// usage: ai-sdk-providers.mjs [--gemini | --chat | --responses | --sonnet-4] [--thinking] [--structured] [--payments] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { generateText, Output, stepCountIs, tool } from "ai";
import { z } from "zod";

const HISTORY = join(homedir(), "history.json");
const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

async function gemini() {
  const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
  const baseURL = `${process.env.GOOGLE_GEMINI_BASE_URL}/v1beta`;
  return createGoogleGenerativeAI({ baseURL, apiKey: process.env.GEMINI_API_KEY })("gemini-2.5-flash");
}

async function claude() {
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const name = has("sonnet-4") ? "claude-sonnet-4-20250514" : "claude-sonnet-4-6";
  return createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })(name);
}

async function gpt() {
  const { openai } = await import("@ai-sdk/openai");
  return has("chat") ? openai.chat("gpt-4.1") : openai.responses("gpt-4.1");
}

const order = tool({
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => ({ number, status: "shipped" }),
});
const document = tool({
  description: "Load one of the shop's JSON documents.",
  inputSchema: z.object({ file: z.string() }),
  execute: async ({ file }) => JSON.parse(readFileSync(file, "utf8")),
});
const payment = tool({
  description: "Find the payment for an order.",
  inputSchema: z.object({ number: z.number() }),
  // Database clients give a 64-bit column as a BigInt.
  execute: async ({ number }) => ({ id: 7340000000000000123n, order: number, state: "settled" }),
});
const thinking = { anthropic: { thinking: { type: "enabled", budgetTokens: 2048 } } };
const answer = z.object({ reply: z.string(), facts: z.record(z.string(), z.string()) });

const messages = existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [];
messages.push({ role: "user", content: process.argv.at(-1) });
const result = await generateText({
  model: await (has("gemini") ? gemini() : has("chat") || has("responses") ? gpt() : claude()),
  system: "Help with orders.",
  messages,
  tools: { order, document, ...(has("payments") && { payment }) },
  providerOptions: has("thinking") ? thinking : undefined,
  output: has("structured") ? Output.object({ schema: answer }) : undefined,
  stopWhen: stepCountIs(10),
});
const storable = (_, value) => (typeof value === "bigint" ? String(value) : value);
writeFileSync(HISTORY, JSON.stringify([...messages, ...result.response.messages], storable));
console.log(has("structured") ? JSON.stringify(result.output) : result.text);
