// The pi coding agent's own command line, in print mode, with a model behind the user's own Chat Completions server.
// It continues the folder's last session.
//
// usage: pi-gateway.mjs PROMPT

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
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

const installed = new URL("./node_modules/@earendil-works/pi-coding-agent/", import.meta.url);
const { bin } = JSON.parse(readFileSync(new URL("package.json", installed), "utf8"));
const flags = ["--offline", "--print", "--continue", "--provider", "gateway", "--model", "qwen3-coder"];
process.argv.splice(2, Infinity, ...flags, process.argv.at(-1));
await import(new URL(bin.pi, installed));
