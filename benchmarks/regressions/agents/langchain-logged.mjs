// A support agent on LangChain.js, whose middleware logs each tool call. It keeps its history between launches.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { mapChatMessagesToStoredMessages, mapStoredMessagesToChatMessages } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, createMiddleware, HumanMessage, tool } from "langchain";
import { z } from "zod";

const HISTORY = join(homedir(), "history.json");

const order = tool(async ({ number }) => `Order ${number} has shipped.`, {
  name: "order",
  description: "Look an order up.",
  schema: z.object({ number: z.number() }),
});
const log = createMiddleware({
  name: "log",
  wrapToolCall: (request, handler) => {
    console.error(`Calling ${request.toolCall.name}`);
    return handler(request);
  },
});
const agent = createAgent({
  model: new ChatOpenAI({ model: "gpt-4.1" }),
  systemPrompt: "Help with orders.",
  tools: [order],
  middleware: [log],
});

const earlier = existsSync(HISTORY) ? mapStoredMessagesToChatMessages(JSON.parse(readFileSync(HISTORY, "utf8"))) : [];
const { messages } = await agent.invoke({ messages: [...earlier, new HumanMessage(process.argv.at(-1))] });
writeFileSync(HISTORY, JSON.stringify(mapChatMessagesToStoredMessages(messages)));
console.log(messages.at(-1).text);
