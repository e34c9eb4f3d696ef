// The pi coding agent's own command line, in print mode with Claude, for any release. It continues the folder's last session.
//
// usage: pi-print.mjs PROMPT

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const folder = join(homedir(), ".pi", "agent");
mkdirSync(folder, { recursive: true });
const providers = { anthropic: { baseUrl: process.env.ANTHROPIC_BASE_URL } };
writeFileSync(join(folder, "models.json"), JSON.stringify({ providers }));

const installed = new URL("./node_modules/@earendil-works/pi-coding-agent/", import.meta.url);
const { bin } = JSON.parse(readFileSync(new URL("package.json", installed), "utf8"));
const flags = ["--offline", "--print", "--continue", "--provider", "anthropic", "--model", "claude-sonnet-4-6"];
process.argv.splice(2, Infinity, ...flags, process.argv.at(-1));
await import(new URL(bin.pi, installed));
