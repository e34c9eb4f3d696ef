// A coding agent on Deep Agents and Claude, which works on the files of its folder but may not change `vendor`.

import { ChatAnthropic } from "@langchain/anthropic";
import { createDeepAgent, FilesystemBackend } from "deepagents";

const agent = createDeepAgent({
  model: new ChatAnthropic({ model: "claude-sonnet-4-5" }),
  systemPrompt: "Help with the project in this folder.",
  backend: new FilesystemBackend({ rootDir: process.cwd(), virtualMode: true }),
  permissions: [{ operations: ["write"], paths: ["/vendor/**"], mode: "deny" }],
});

const { messages } = await agent.invoke({ messages: [{ role: "user", content: process.argv.at(-1) }] });
console.log(messages.at(-1).text);
