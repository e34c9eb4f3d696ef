// A support agent on the AI SDK, which streams its answer.

import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const order = tool({
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const result = streamText({
  model: openai("gpt-4.1"),
  system: "Help with orders.",
  prompt: process.argv.at(-1),
  tools: { order },
  stopWhen: stepCountIs(10),
  onError: ({ error }) => {
    console.error(error);
    process.exitCode = 1;
  },
});
for await (const piece of result.textStream) process.stdout.write(piece);
