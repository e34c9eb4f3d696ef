// Gemini CLI's own command line, without a terminal and with every tool allowed. Each launch is a new session.
//
// usage: gemini-cli.mjs PROMPT

import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const folder = join(homedir(), ".gemini");
mkdirSync(folder, { recursive: true });
const settings = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  // Otherwise it downloads ripgrep when it starts.
  tools: { useRipgrep: false },
};
writeFileSync(join(folder, "settings.json"), JSON.stringify(settings));

process.env.GEMINI_CLI_NO_RELAUNCH = "true";
process.argv.splice(2, Infinity, "--yolo", "--model", "gemini-3.1-pro-preview", `--prompt=${process.argv.at(-1)}`);
await import("./node_modules/@google/gemini-cli/dist/index.js");
