// A support agent on the AI SDK with Gemini on Vertex AI.

import { createVertex } from "@ai-sdk/google-vertex";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const vertex = createVertex({
  apiKey: process.env.GOOGLE_API_KEY,
  baseURL: `${process.env.GOOGLE_VERTEX_BASE_URL}/v1/publishers/google`,
});
const order = tool({
  description: "Look an order up.",
  inputSchema: z.object({ number: z.number() }),
  execute: async ({ number }) => `Order ${number} has shipped.`,
});
const { text } = await generateText({
  model: vertex("gemini-2.5-flash"),
  system: "Help with orders.",
  prompt: process.argv.at(-1),
  tools: { order },
  stopWhen: stepCountIs(10),
});
console.log(text);
