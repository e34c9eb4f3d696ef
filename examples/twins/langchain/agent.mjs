// A support desk on LangChain for JavaScript. agent.py is its twin: change both or neither.

import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";

import { ChatAnthropic } from "@langchain/anthropic";
import { mapChatMessagesToStoredMessages, mapStoredMessagesToChatMessages } from "@langchain/core/messages";
import { createAgent, HumanMessage, tool } from "langchain";
import { z } from "zod";

const HISTORY = `${homedir()}/history.json`;

const getOrder = tool(
  async ({ order_id }) => `Order ${order_id} has shipped.`,
  { name: "get_order", description: "Look an order up.", schema: z.object({ order_id: z.string() }) },
);

const refund = tool(
  async ({ order_id, cents }) => {
    appendFileSync("refunds.log", `${order_id} ${cents}\n`);
    return `Refunded ${cents} cents of order ${order_id}.`;
  },
  { name: "refund", description: "Refund part of an order.", schema: z.object({ order_id: z.string(), cents: z.int() }) },
);

const agent = createAgent({
  model: new ChatAnthropic({ model: "claude-sonnet-4-5", maxTokens: 4096, maxRetries: 2, streaming: true }),
  systemPrompt: "You are the support desk of a tea shop.",
  tools: [getOrder, refund],
});
const history = existsSync(HISTORY) ? mapStoredMessagesToChatMessages(JSON.parse(readFileSync(HISTORY, "utf8"))) : [];
const result = await agent.invoke({ messages: [...history, new HumanMessage(process.argv[2])] }, { recursionLimit: 60 });
writeFileSync(HISTORY, JSON.stringify(mapChatMessagesToStoredMessages(result.messages)));
console.log(result.messages.at(-1).text);
