// A support agent on Google's Agent Development Kit, which keeps its session between launches.
//
// usage: adk.mjs [--no-transfer] PROMPT

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { FunctionTool, InMemoryRunner, LlmAgent, StreamingMode } from "@google/adk";
import { z } from "zod";

const HISTORY = join(homedir(), "events.json");
const ORDERS = { 1001: "has shipped", 1002: "is being packed" };
const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

function status(number) {
  if (!(number in ORDERS)) throw new Error(`There is no order ${number}.`);
  return ORDERS[number];
}
const order = new FunctionTool({
  name: "order",
  description: "Look an order up.",
  parameters: z.object({ number: z.number() }),
  execute: ({ number }) => `Order ${number} ${status(number)}.`,
});
const ticket = new FunctionTool({
  name: "ticket",
  description: "Pass a problem on to the staff.",
  parameters: z.object({ problem: z.string() }),
  execute: ({ problem }) => ({ opened: true, problem }),
});
const agent = new LlmAgent({
  name: "support",
  model: "gemini-2.5-flash",
  instruction: "Help with orders.",
  tools: [order, ticket],
  ...(has("no-transfer") && { disallowTransferToParent: true, disallowTransferToPeers: true }),
});

const runner = new InMemoryRunner({ agent, appName: "shop" });
const key = { appName: "shop", userId: "customer", sessionId: "chat" };
const session = await runner.sessionService.createSession(key);
for (const event of existsSync(HISTORY) ? JSON.parse(readFileSync(HISTORY, "utf8")) : []) {
  await runner.sessionService.appendEvent({ session, event });
}

const events = runner.runAsync({
  userId: key.userId,
  sessionId: key.sessionId,
  newMessage: { role: "user", parts: [{ text: process.argv.at(-1) }] },
  runConfig: { streamingMode: StreamingMode.SSE },
});
const usage = { output: 0 };
let answer = "";
for await (const event of events) {
  if (event.partial) continue;
  if (event.errorCode) {
    console.error(event.errorCode, event.errorMessage ?? "");
    process.exitCode = 1;
  }
  const said = event.content?.parts?.filter((part) => part.text && !part.thought) ?? [];
  if (said.length) answer = said.map((part) => part.text).join("");
  usage.output += event.usageMetadata?.candidatesTokenCount ?? 0;
}
writeFileSync(HISTORY, JSON.stringify((await runner.sessionService.getSession(key)).events));
console.log(JSON.stringify({ answer, usage }));
