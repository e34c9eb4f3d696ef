"""Slips to plant in examples/support/service.mjs."""

from typing import NamedTuple


class Slip(NamedTuple):
    scenario: str
    """The scenario that is meant to show it."""
    path: str
    """Where its one cause must lie."""
    edits: dict[str, str]
    """Text that the port has exactly once, and what takes its place."""


SLIPS = {
    "refunds-twice": Slip(
        "refund", "", {"if (response.status !== 503) break;": "if (response.status === 200) break;"}
    ),
    "cents-for-dollars": Slip(
        "refund", "", {"order: order_id, amount }": "order: order_id, amount: Math.round(amount * 100) }"}
    ),
    "row-uncommitted": Slip(
        "ticket",
        "",
        {
            "const { rows } = await db.query(": 'const client = await db.connect(); await client.query("begin"); const { rows } = await client.query('
        },
    ),
    "history-leaked": Slip("sessions", "", {"where customer = $1 order": "where $1::text is not null order"}),
    "history-lost-on-restart": Slip(
        "sessions",
        "",
        {
            "const app =": "const memory = {};\nconst app =",
            "[...history, {": "[...(memory[customer] ??= []), {",
            "response.json(output);": 'memory[customer].push({ role: "user", content: message }, { role: "assistant", content: output.reply }); response.json(output);',
        },
    ),
    "key-changed-on-retry": Slip("refund", "", {'"idempotency-key": key': '"idempotency-key": randomUUID()'}),
    "no-retry": Slip("refund", "", {"attempt < 3": "attempt < 1"}),
    "results-swapped": Slip(
        "refund",
        "",
        {
            "const orders = await Promise.all(order_ids.map((id) => shop(`/orders/${id}`).then(json)));": "const orders = []; await Promise.all(order_ids.map((id) => shop(`/orders/${id}`).then(json).then((order) => orders.push(order))));"
        },
    ),
    "sub-agent-model": Slip("ticket", "", {'"gpt-4.1-mini"': '"gpt-4.1"'}),
    "sub-agent-prompt": Slip(
        "ticket",
        "",
        {
            "Rate the priority of this ticket. Answer low or high.": "You are the support desk of a tea shop. Never refund more than the order's total."
        },
    ),
    "mcp-argument": Slip(
        "ticket",
        "",
        {
            "...search_help,": "...search_help, execute: ({ query }, options) => search_help.execute({ q: query }, options),"
        },
    ),
    "mcp-error-swallowed": Slip(
        "outages",
        "",
        {
            "const text = output": 'if (output.isError) return { type: "text", value: "" }; const text = output'
        },
    ),
    "auth-header-lost": Slip("refund", "", {"{ authorization, ...headers }": "headers ?? { authorization }"}),
    "query-parameter": Slip("overlap", "", {"({ customer, status })": "({ customer, state: status })"}),
    "http-status": Slip("outages", "", {"status(502)": "status(500)"}),
    "response-field-renamed": Slip(
        "ticket",
        "",
        {"response.json(output)": "response.json({ reply: output.reply, state: output.status })"},
    ),
    "output-schema-lost": Slip(
        "ticket", "", {'Output.object({ name: "Answer", schema: Answer })': "Output.json()"}
    ),
    "row-value": Slip(
        "ticket", "", {"[customer, order_id, summary, priority]": '[customer, order_id, summary, "low"]'}
    ),
    "state-shared": Slip(
        "overlap",
        "",
        {
            "const toolsFor = (customer) =>": "let customer;\nconst toolsFor = () =>",
            "const { customer, message } = request.body;": "const { message } = request.body; customer = request.body.customer;",
        },
    ),
    "history-reversed": Slip("sessions", "", {"order by id": "order by id desc"}),
}
