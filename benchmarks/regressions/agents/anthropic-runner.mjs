// An agent on the tool runner of Anthropic's SDK, which converts units and streams its answer.

import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { z } from "zod";

const METRES = { mm: 0.001, m: 1, km: 1000, mile: 1609.344 };

const unit = z.enum(Object.keys(METRES));
const convert = betaZodTool({
  name: "convert",
  description: "Convert a length to another unit.",
  inputSchema: z.object({ length: z.number(), from: unit, to: unit }),
  run: ({ length, from, to }) => `${length} ${from} is ${(length * METRES[from]) / METRES[to]} ${to}.`,
});
const runner = new Anthropic().beta.messages.toolRunner({
  model: "claude-sonnet-4-6",
  max_tokens: 1024,
  system: "Help with measurements.",
  messages: [{ role: "user", content: process.argv.at(-1) }],
  tools: [convert],
  max_iterations: 10,
  stream: true,
});
for await (const stream of runner) {
  stream.on("text", (piece) => process.stdout.write(piece));
  await stream.done();
}
