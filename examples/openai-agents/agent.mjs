// A small agent on the OpenAI Agents SDK for JavaScript. agent.py is its twin: change both or neither.
//
// usage: agent.mjs [--chat] PROMPT

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import { Agent, run, setOpenAIAPI, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";

const HISTORY = join(homedir(), ".example-agent-history.json");

// As in Python, a BOM is kept and bytes that are not UTF-8 are an error.
const readText = (path) => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));

const read = tool({
  name: "read",
  description: "Read a text file.",
  parameters: z.object({ path: z.string() }),
  execute: async ({ path }) => readText(path),
});

const write = tool({
  name: "write",
  description: "Create or replace a text file.",
  parameters: z.object({ path: z.string(), content: z.string() }),
  execute: async ({ path, content }) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return `Wrote ${path}`;
  },
});

const edit = tool({
  name: "edit",
  description: "Replace the first occurrence of some text in a file.",
  parameters: z.object({ path: z.string(), old: z.string(), new: z.string() }),
  execute: async ({ path, old, new: replacement }) => {
    const text = readText(path);
    if (!text.includes(old)) return `${path} does not contain that text`;
    // Given a string, replace() would expand `$&` and `$$` in it.
    writeFileSync(path, text.replace(old, () => replacement));
    return `Edited ${path}`;
  },
});

const add = tool({
  name: "add",
  description: "Add two integers.",
  parameters: z.object({ a: z.int(), b: z.int() }),
  // As in Python, the sum is exact however large it is.
  execute: async ({ a, b }) => String(BigInt(a) + BigInt(b)),
});

const deploy = tool({
  name: "deploy",
  description: "Deploy the project.",
  parameters: z.object({}),
  execute: async () => {
    // The log tells a tool that ran and raised from a call that the SDK refused.
    writeFileSync("deploy.log", "started\n");
    throw new Error("the server is down");
  },
});

async function main(prompt, { chat }) {
  setTracingDisabled(true);
  const agent = new Agent({
    name: "assistant",
    model: "gpt-4.1",
    instructions: "You are a careful assistant. Use the tools to work in the current folder.",
    tools: [read, write, edit, add, deploy],
  });
  const history = existsSync(HISTORY) ? JSON.parse(readText(HISTORY)) : [];
  history.push({ role: "user", content: prompt });
  let result;
  if (chat) {
    setOpenAIAPI("chat_completions");
    result = await run(agent, history, { stream: true });
    for await (const _ of result);
    await result.completed;
  } else {
    result = await run(agent, history);
  }
  writeFileSync(HISTORY, JSON.stringify(result.history));
  console.log(result.finalOutput ?? "");
}

await main(process.argv.at(-1), { chat: process.argv.slice(2, -1).includes("--chat") });
