// A support agent on pi's agent core with Gemini, which keeps its history between launches.
//
// usage: pi.mjs --model ID [--thinking LEVEL] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";

import { Agent } from "@earendil-works/pi-agent-core";
import { createModels } from "@earendil-works/pi-ai";
import { googleProvider } from "@earendil-works/pi-ai/providers/google";

const HISTORY = join(homedir(), "history.json");
const { values: options } = parseArgs({
  args: process.argv.slice(2, -1),
  options: { model: { type: "string" }, thinking: { type: "string", default: "medium" } },
});

const models = createModels();
models.setProvider(googleProvider());
const order = {
  name: "order",
  label: "Order",
  description: "Look an order up.",
  parameters: { type: "object", properties: { number: { type: "number" } }, required: ["number"] },
  execute: async (_id, { number }) => ({ content: [{ type: "text", text: `Order ${number} has shipped.` }], details: {} }),
};
const agent = new Agent({
  initialState: {
    systemPrompt: "Help with orders.",
    model: { ...models.getModel("google", options.model), baseUrl: `${process.env.GOOGLE_GEMINI_BASE_URL}/v1beta` },
    thinkingLevel: options.thinking,
    tools: [order],
    messages: existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [],
  },
  streamFn: models.streamSimple.bind(models),
});

await agent.prompt(process.argv.at(-1));
writeFileSync(HISTORY, JSON.stringify(agent.state.messages));
const last = agent.state.messages.at(-1);
if (last.errorMessage) throw new Error(last.errorMessage);
console.log(last.content.map((part) => part.text ?? "").join(""));
