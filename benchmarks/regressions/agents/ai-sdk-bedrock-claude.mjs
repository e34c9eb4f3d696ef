// A support agent on the AI SDK with Claude on Bedrock, which prints its answer in one piece.

import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const bedrock = createAmazonBedrock({ baseURL: process.env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME });
const order = tool({
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const { text } = await generateText({
  model: bedrock("us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
  system: "Help with orders.",
  prompt: process.argv.at(-1),
  tools: { order },
  stopWhen: stepCountIs(10),
});
console.log(text);
