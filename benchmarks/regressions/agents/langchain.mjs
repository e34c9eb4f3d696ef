// A support agent on LangChain.js, which keeps its history between launches.
//
// usage: langchain.mjs [--events] [--anthropic] [--retry] [--usage] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { mapChatMessagesToStoredMessages, mapStoredMessagesToChatMessages } from "@langchain/core/messages";
import { ChatOpenAI, OpenAIClient } from "@langchain/openai";
import { createAgent, HumanMessage, modelRetryMiddleware, tool } from "langchain";
import { z } from "zod";

const HISTORY = join(homedir(), "history.json");
const ORDERS = { 1001: "has shipped", 1002: "is being packed" };
const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

async function lookUp({ number }) {
  if (!(number in ORDERS)) throw new Error(`There is no order ${number}.`);
  return `Order ${number} ${ORDERS[number]}.`;
}
const order = tool(lookUp, {
  name: "order",
  description: "Look an order up.",
  schema: z.object({ number: z.number() }),
});
const model = has("anthropic")
  ? new (await import("@langchain/anthropic")).ChatAnthropic({ model: "claude-sonnet-4-5" })
  : new ChatOpenAI({ model: "gpt-4.1", ...(has("retry") && { maxRetries: 0 }) });
const agent = createAgent({
  model,
  systemPrompt: "Help with orders.",
  tools: [order],
  ...(has("retry") && { middleware: [modelRetryMiddleware({ retryOn: [OpenAIClient.APIError] })] }),
});

const earlier = existsSync(HISTORY) ? mapStoredMessagesToChatMessages(JSON.parse(readFileSync(HISTORY, "utf8"))) : [];
const input = { messages: [...earlier, new HumanMessage(process.argv.at(-1))] };
let state;
if (has("events")) {
  const run = await agent.streamEvents(input, { version: "v3" });
  for await (const message of run.messages) {
    for await (const piece of message.text) process.stdout.write(piece);
  }
  state = await run.output;
} else {
  state = await agent.invoke(input);
  console.log(state.messages.at(-1).text);
}
if (has("usage")) {
  const counts = state.messages.slice(input.messages.length).flatMap((message) => message.usage_metadata ?? []);
  const sum = (name) => counts.reduce((total, each) => total + each[name], 0);
  console.log(`\nTokens: ${sum("input_tokens")} in, ${sum("output_tokens")} out`);
}
writeFileSync(HISTORY, JSON.stringify(mapChatMessagesToStoredMessages(state.messages)));
