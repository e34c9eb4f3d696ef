// A coding agent on Deep Agents and Claude, which works on the files of its folder and keeps its history between launches.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { ChatAnthropic } from "@langchain/anthropic";
import { HumanMessage, mapChatMessagesToStoredMessages, mapStoredMessagesToChatMessages } from "@langchain/core/messages";
import { createDeepAgent, FilesystemBackend } from "deepagents";

const HISTORY = join(homedir(), "history.json");

const agent = createDeepAgent({
  model: new ChatAnthropic({ model: "claude-sonnet-4-5" }),
  systemPrompt: "Help with the project in this folder.",
  backend: new FilesystemBackend({ rootDir: process.cwd(), virtualMode: true }),
});

const earlier = existsSync(HISTORY) ? mapStoredMessagesToChatMessages(JSON.parse(readFileSync(HISTORY, "utf8"))) : [];
const { messages } = await agent.invoke({ messages: [...earlier, new HumanMessage(process.argv.at(-1))] });
writeFileSync(HISTORY, JSON.stringify(mapChatMessagesToStoredMessages(messages)));
console.log(messages.at(-1).text);
