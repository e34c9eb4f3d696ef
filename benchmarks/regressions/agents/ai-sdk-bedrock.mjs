// A support agent on the AI SDK with an open model on Bedrock, which streams its answer.

import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const bedrock = createAmazonBedrock({ baseURL: process.env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME });
const order = tool({
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const result = streamText({
  model: bedrock("openai.gpt-oss-120b-1:0"),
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
