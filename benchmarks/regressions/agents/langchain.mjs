// A support agent on LangChain.js, which keeps its history between launches.
//
// usage: langchain.mjs [--events] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { mapChatMessagesToStoredMessages, mapStoredMessagesToChatMessages } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, HumanMessage, tool } from "langchain";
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
const agent = createAgent({
  model: new ChatOpenAI({ model: "gpt-4.1" }),
  systemPrompt: "Help with orders.",
  tools: [order],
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
writeFileSync(HISTORY, JSON.stringify(mapChatMessagesToStoredMessages(state.messages)));
