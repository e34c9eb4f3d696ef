// A shop's support desk, on the AI SDK and Express.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createMCPClient } from "@ai-sdk/mcp";
import { openai } from "@ai-sdk/openai";
import { APICallError, generateText, isStepCount, Output, tool } from "ai";
import express from "express";
import pg from "pg";
import { z } from "zod";

const db = new pg.Pool({ connectionString: process.env.DATABASE_URL });
const help = await createMCPClient({ transport: { type: "http", url: process.env.HELP_URL } });
const { search_help } = await help.tools();

const Answer = z.object({ reply: z.string(), status: z.enum(["resolved", "escalated"]) });

function shop(path, { headers, ...options } = {}) {
  const authorization = `Bearer ${process.env.SHOP_TOKEN}`;
  return fetch(process.env.SHOP_URL + path, { ...options, headers: { authorization, ...headers } });
}

function json(response) {
  if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
  return response.json();
}

const toolsFor = (customer) => ({
  list_orders: tool({
    description: "List the ids of the customer's orders.",
    inputSchema: z.object({ status: z.enum(["open", "delivered"]) }),
    strict: true,
    execute: ({ status }) => shop(`/orders?${new URLSearchParams({ customer, status })}`).then(json),
  }),
  get_orders: tool({
    description: "Look up the total and the state of some orders.",
    inputSchema: z.object({ order_ids: z.array(z.string()) }),
    strict: true,
    async execute({ order_ids }) {
      const orders = await Promise.all(order_ids.map((id) => shop(`/orders/${id}`).then(json)));
      return Object.fromEntries(order_ids.map((id, index) => [id, orders[index]]));
    },
  }),
  refund: tool({
    description: "Refund an amount in dollars.",
    inputSchema: z.object({ order_id: z.string(), amount: z.number() }),
    strict: true,
    async execute({ order_id, amount }) {
      const key = randomUUID();
      let response;
      for (let attempt = 0; attempt < 3; attempt++) {
        await sleep(200 * attempt);
        response = await shop("/refunds", {
          method: "POST",
          headers: { "content-type": "application/json", "idempotency-key": key },
          body: JSON.stringify({ order: order_id, amount }),
        });
        if (response.status !== 503) break;
      }
      return json(response);
    },
  }),
  open_ticket: tool({
    description: "Hand a problem to the staff.",
    inputSchema: z.object({ order_id: z.string(), summary: z.string() }),
    strict: true,
    async execute({ order_id, summary }) {
      const { text: priority } = await generateText({
        model: openai("gpt-4.1-mini"),
        instructions: "Rate the priority of this ticket. Answer low or high.",
        prompt: summary,
      });
      const { rows } = await db.query(
        "insert into tickets (customer, order_id, summary, priority) values ($1, $2, $3, $4) returning id",
        [customer, order_id, summary, priority],
      );
      return { ticket: rows[0].id, priority };
    },
  }),
  search_help: {
    ...search_help,
    strict: true,
    toModelOutput({ output }) {
      const text = output.content.map((part) => part.text).join("\n");
      return { type: output.isError ? "error-text" : "text", value: text };
    },
  },
});

const app = express().use(express.json());

app.post("/chat", async (request, response) => {
  const { customer, message } = request.body;
  const { rows: history } = await db.query(
    "select role, content from messages where customer = $1 order by id",
    [customer],
  );
  const { output } = await generateText({
    model: openai("gpt-4.1"),
    instructions: "You are the support desk of a tea shop. Never refund more than the order's total.",
    messages: [...history, { role: "user", content: message }],
    tools: toolsFor(customer),
    output: Output.object({ name: "Answer", schema: Answer }),
    stopWhen: isStepCount(50),
  });
  await db.query(
    "insert into messages (customer, role, content) values ($1, 'user', $2), ($1, 'assistant', $3)",
    [customer, message, output.reply],
  );
  response.json(output);
});

app.use((error, request, response, next) => {
  if (!APICallError.isInstance(error.lastError ?? error)) return next(error);
  response.status(502).json({ detail: "The model is not available." });
});

app.listen(process.env.PORT, "127.0.0.1");
