// A support agent on Strands, which streams its answer and keeps its history between launches.
//
// usage: strands.mjs [--shell] [--summarize] PROMPT

import { homedir } from "node:os";
import { join } from "node:path";

import { Agent, FileStorage, SessionManager, SummarizingConversationManager, tool } from "@strands-agents/sdk";
import { AnthropicModel } from "@strands-agents/sdk/models/anthropic";
import { makeShell } from "@strands-agents/sdk/vended-tools/shell";
import { z } from "zod";

const has = (option) => process.argv.slice(2, -1).includes(`--${option}`);

const order = tool({
  name: "order",
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  callback: ({ number }) => `Order ${number} has shipped.`,
});
const note = tool({
  name: "note",
  description: "Leave a note for the warehouse.",
  inputSchema: z.object({ text: z.string() }),
  callback: ({ text }) => `Noted: ${text}`,
});
const agent = new Agent({
  model: new AnthropicModel({ modelId: "claude-sonnet-4-6", maxTokens: 8192, params: { thinking: { type: "adaptive" } } }),
  systemPrompt: "Help with orders.",
  tools: [order, note, ...(has("shell") ? [makeShell()] : [])],
  sessionManager: new SessionManager({ sessionId: "chat", storage: { snapshot: new FileStorage(join(homedir(), "history")) } }),
  ...(has("summarize") && { conversationManager: new SummarizingConversationManager() }),
  printer: false,
});

for await (const { type, event } of agent.stream(process.argv.at(-1))) {
  if (type === "modelStreamUpdateEvent" && event.delta?.type === "textDelta") process.stdout.write(event.delta.text);
}
