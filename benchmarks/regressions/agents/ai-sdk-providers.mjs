// A support agent on the AI SDK with Claude or Gemini, which keeps its history between launches.
//
// usage: ai-sdk-providers.mjs [--gemini] [--structured] PROMPT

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
  return createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })("claude-sonnet-4-6");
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
const answer = z.object({ reply: z.string(), facts: z.record(z.string(), z.string()) });

const messages = existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [];
messages.push({ role: "user", content: process.argv.at(-1) });
const result = await generateText({
  model: await (has("gemini") ? gemini() : claude()),
  system: "Help with orders.",
  messages,
  tools: { order, document },
  output: has("structured") ? Output.object({ schema: answer }) : undefined,
  stopWhen: stepCountIs(10),
});
writeFileSync(HISTORY, JSON.stringify([...messages, ...result.response.messages]));
console.log(has("structured") ? JSON.stringify(result.output) : result.text);
