// The pi coding agent's own command line, in print mode with Claude. It continues the folder's last session.
//
// usage: pi-cli.mjs --model ID [--link-instructions] PROMPT
//
// With --link-instructions, the user's global AGENTS.md is a link to the project's.

import fs from "node:fs";
import { register } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import threads from "node:worker_threads";
import zlib from "node:zlib";

const { values: options } = parseArgs({
  args: process.argv.slice(2, -1),
  options: { model: { type: "string" }, "link-instructions": { type: "boolean" } },
});

const folder = join(homedir(), ".pi", "agent");
if (!fs.existsSync(folder)) {
  fs.mkdirSync(folder, { recursive: true });
  const providers = { anthropic: { baseUrl: process.env.ANTHROPIC_BASE_URL } };
  fs.writeFileSync(join(folder, "models.json"), JSON.stringify({ providers }));
  if (options["link-instructions"]) fs.symlinkSync(resolve("AGENTS.md"), join(folder, "AGENTS.md"));
}

// pi asks for Node 22. This is what Node 20 lacks to run it.
if (!fs.globSync) {
  const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
  const withGlob = asModule(`
    export * from "node:fs";
    export { default } from "node:fs";
    export function globSync() { throw new Error("Globs in pi's packages need Node 22."); }`);
  register(asModule(`
    export const resolve = (name, context, next) =>
      /^(node:)?fs$/.test(name) && context.parentURL.startsWith("file:")
        ? { url: ${JSON.stringify(withGlob)}, shortCircuit: true }
        : next(name, context);`));
}
threads.markAsUncloneable ??= () => {};
zlib.createZstdDecompress ??= () => {
  throw new Error("Zstandard needs Node 22.");
};
Promise.withResolvers ??= () => {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};

const flags = ["--offline", "--print", "--continue", "--provider", "anthropic", "--model", options.model];
process.argv.splice(2, Infinity, ...flags, "--", process.argv.at(-1));
await import("./node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli-runtime.js");
