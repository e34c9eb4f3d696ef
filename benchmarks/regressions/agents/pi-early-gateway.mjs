// The pi coding agent's own command line under its first package name, in print mode, with a model behind the user's
// own Chat Completions server. It continues the folder's last session.
//
// usage: pi-early-gateway.mjs PROMPT

import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const folder = join(homedir(), ".pi", "agent");
mkdirSync(folder, { recursive: true });
const gateway = {
  baseUrl: process.env.OPENAI_BASE_URL,
  apiKey: process.env.OPENAI_API_KEY,
  api: "openai-completions",
  models: [{ id: "qwen3-coder" }],
};
writeFileSync(join(folder, "models.json"), JSON.stringify({ providers: { gateway } }));

const flags = ["--print", "--continue", "--provider", "gateway", "--model", "qwen3-coder"];
process.argv.splice(2, Infinity, ...flags, process.argv.at(-1));
await import("./node_modules/@mariozechner/pi-coding-agent/dist/cli.js");
