"""Bugs to plant in examples/support/service.mjs."""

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
        "refund",
        "services.shop[4]",
        {"if (response.status !== 503) break;": "if (response.status === 200) break;"},
    ),
    "cents-for-dollars": Slip(
        "refund",
        "services.shop[2].json.amount",
        {"order: order_id, amount }": "order: order_id, amount: Math.round(amount * 100) }"},
    ),
    "row-uncommitted": Slip(
        "ticket",
        "databases.db.tickets[0]",
        {
            "const { rows } = await db.query(": 'const client = await db.connect(); await client.query("begin"); const { rows } = await client.query('
        },
    ),
    "history-leaked": Slip(
        "sessions", "requests[2].added[1]", {"where customer = $1 order": "where $1::text is not null order"}
    ),
    "history-lost-on-restart": Slip(
        "sessions",
        "requests[2].dropped",
        {
            "const app =": "const memory = {};\nconst app =",
            "[...history, {": "[...(memory[customer] ??= []), {",
            "response.json(output);": 'memory[customer].push({ role: "user", content: message }, { role: "assistant", content: output.reply }); response.json(output);',
        },
    ),
    "key-changed-on-retry": Slip(
        "refund",
        "services.shop[3].headers.idempotency-key",
        {'"idempotency-key": key': '"idempotency-key": randomUUID()'},
    ),
    "no-retry": Slip("refund", "services.shop[3]", {"attempt < 3": "attempt < 1"}),
    "results-swapped": Slip(
        "refund",
        "tool_calls[0].result",
        {
            "const orders = await Promise.all(order_ids.map((id) => shop(`/orders/${id}`).then(json)));": "const orders = []; await Promise.all(order_ids.map((id) => shop(`/orders/${id}`).then(json).then((order) => orders.push(order))));"
        },
    ),
    "sub-agent-model": Slip(
        "ticket", "conversations.rater.request_params.model", {'"gpt-4.1-mini"': '"gpt-4.1"'}
    ),
    "sub-agent-prompt": Slip(
        "ticket",
        "conversations.rater.instructions[0]",
        {
            "Rate the priority of this ticket. Answer low or high.": "You are the support desk of a tea shop. Never refund more than the order's total."
        },
    ),
    "mcp-argument": Slip(
        "ticket",
        "services.help[0].args.query",
        {
            "...search_help,": "...search_help, execute: ({ query }, options) => search_help.execute({ q: query }, options),"
        },
    ),
    "mcp-error-swallowed": Slip(
        "outages",
        "tool_calls[0].result",
        {
            "const text = output": 'if (output.isError) return { type: "text", value: "" }; const text = output'
        },
    ),
    "auth-header-lost": Slip(
        "refund",
        "services.shop[2].headers.authorization",
        {"{ authorization, ...headers }": "headers ?? { authorization }"},
    ),
    "query-parameter": Slip(
        "overlap",
        "services.shop[0].query.status",
        {"({ customer, status })": "({ customer, state: status })"},
    ),
    "http-status": Slip("outages", "http_replies[1].status", {"status(502)": "status(500)"}),
    "response-field-renamed": Slip(
        "ticket",
        "http_replies[0].json.status",
        {"response.json(output)": "response.json({ reply: output.reply, state: output.status })"},
    ),
    "output-schema-lost": Slip(
        "ticket",
        "request_params.text.format.type",
        {'Output.object({ name: "Answer", schema: Answer })': "Output.json()"},
    ),
    "row-value": Slip(
        "ticket",
        "databases.db.tickets[0].row.priority",
        {"[customer, order_id, summary, priority]": '[customer, order_id, summary, "low"]'},
    ),
    "state-shared": Slip(
        "overlap",
        "services.shop[0].query.customer",
        {
            "const toolsFor = (customer) =>": "let customer;\nconst toolsFor = () =>",
            "const { customer, message } = request.body;": "const { message } = request.body; customer = request.body.customer;",
        },
    ),
    "history-reversed": Slip("sessions", "requests[2].added[0].before", {"order by id": "order by id desc"}),
}
