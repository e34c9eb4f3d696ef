// Sorts a customer's message with LangChain.js and Gemini on Vertex AI, and logs the tokens that it took.

import { ChatVertexAI } from "@langchain/google-vertexai";
import { z } from "zod";

const ticket = z.object({ team: z.string(), summary: z.string() });
const model = new ChatVertexAI({ model: "gemini-2.5-flash", platformType: "gcp", apiKey: process.env.GOOGLE_API_KEY });

const { raw, parsed } = await model.withStructuredOutput(ticket, { includeRaw: true }).invoke([
  ["system", "Pick the team for this message, and sum it up."],
  ["human", process.argv.at(-1)],
]);
console.error(`Tokens: ${raw.usage_metadata?.total_tokens}`);
console.log(parsed ? JSON.stringify(parsed) : `Left unsorted: ${JSON.stringify(raw.content)}`);
