// A support agent on the OpenAI Agents SDK, which keeps its history between launches.
//
// usage: openai-agents.mjs [--chat] [--handoff] [--compact] [--serial] [--ai-sdk] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import * as sdk from "@openai/agents";
import OpenAI from "openai";
import { z } from "zod";

const HISTORY = join(homedir(), "history.json");
const PHOTO = "data:image/png;base64,iVBORw0KGgo=";
const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

sdk.setTracingDisabled(true);
const client = new OpenAI();
const responses = new sdk.OpenAIResponsesModel(client, "gpt-4.1");
async function chooseModel() {
  if (has("ai-sdk")) {
    const { aisdk } = await import("@openai/agents-extensions/ai-sdk");
    const { openai } = await import("@ai-sdk/openai");
    return aisdk(openai.chat("gpt-4.1"));
  }
  return has("chat") ? new sdk.OpenAIChatCompletionsModel(client, "gpt-4.1") : responses;
}
const order = sdk.tool({
  name: "order",
  description: "Look an order up.",
  parameters: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const agent = new sdk.Agent({
  name: "support",
  instructions: "Help with orders.",
  model: await chooseModel(),
  tools: [order],
  handoffs: has("handoff") ? [new sdk.Agent({ name: "billing", instructions: "Help with bills.", model: responses })] : [],
});

const stored = new sdk.MemorySession({ initialItems: existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : [] });
const session = has("compact")
  ? new sdk.OpenAIResponsesCompactionSession({
      client,
      underlyingSession: stored,
      model: "gpt-4.1",
      shouldTriggerCompaction: ({ compactionCandidateItems }) => compactionCandidateItems.length > 2,
    })
  : stored;
const text = process.argv.at(-1);
const withPhoto = [{ role: "user", content: [{ type: "input_text", text }, { type: "input_image", image: PHOTO }] }];
const runner = has("serial") ? new sdk.Runner({ modelSettings: { parallelToolCalls: false } }) : sdk;
const result = await runner.run(agent, has("compact") ? withPhoto : text, { session, stream: has("chat") });
if (has("chat")) {
  for await (const _ of result);
  await result.completed;
}
writeFileSync(HISTORY, JSON.stringify(await session.getItems()));
const usage = result.rawResponses.map(({ usage }) => [usage.inputTokens, usage.outputTokens]);
console.log(JSON.stringify({ answer: result.finalOutput ?? "", usage }));
