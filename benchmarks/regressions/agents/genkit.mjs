// A support agent on Genkit and Gemini, which streams its answer and keeps its history between launches.
//
// usage: genkit.mjs [--retries] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { googleAI } from "@genkit-ai/google-genai";
import { retry } from "@genkit-ai/middleware";
import { genkit, z } from "genkit";

const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

const ai = genkit({
  plugins: [googleAI({ baseUrl: process.env.GOOGLE_GEMINI_BASE_URL })],
  model: googleAI.model("gemini-3.6-flash"),
});
const order = ai.defineTool(
  { name: "order", description: "Look an order up.", inputSchema: z.object({ number: z.number() }) },
  async ({ number }) => `Order ${number} has shipped.`,
);
const note = ai.defineTool(
  { name: "note", description: "Leave a note for the warehouse.", inputSchema: z.object({ text: z.string() }) },
  async ({ text }) => `Noted: ${text}`,
);

const history = join(homedir(), "history.json");
const { stream, response } = ai.generateStream({
  messages: existsSync(history)
    ? JSON.parse(readFileSync(history, "utf8"))
    : [{ role: "system", content: [{ text: "Help with orders." }] }],
  prompt: process.argv.at(-1),
  tools: [order, note],
  ...(has("retries") && { use: [retry()] }),
});
for await (const chunk of stream) process.stdout.write(chunk.text);
writeFileSync(history, JSON.stringify((await response).messages));
