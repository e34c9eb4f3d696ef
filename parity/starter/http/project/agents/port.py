"""The support agent, rewritten as a WSGI application. It has one bug."""

import json
import os
import sqlite3
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener
from wsgiref.simple_server import make_server

INSTRUCTIONS = "You help the customers of a shop."
PARAMETERS = {
    "type": "object",
    "required": ["amount", "order"],
    "properties": {"amount": {"type": "number"}, "order": {"type": "string"}},
}
TOOL = {"name": "refund", "description": "Refund an amount in euros.", "parameters": PARAMETERS}
# On macOS urllib would otherwise send even a local request through the system's proxy.
OPENER = build_opener(ProxyHandler({}))


def send(url, body, headers=()):
    headers = {"content-type": "application/json", **dict(headers)}
    with OPENER.open(Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def refund(order, amount):
    cents = int(amount * 100)  # The bug: 19.99 * 100 is just under 1999, so this must be round().
    try:
        made = send(os.environ["ORDERS_URL"] + "/refunds", {"cents": cents, "order": order})
    except HTTPError as error:
        return f"Error: the shop answered HTTP {error.code}."
    return f"Made the refund {made['id']}."


def run_tool(call):
    result = refund(**json.loads(call["function"]["arguments"]))
    return {"role": "tool", "tool_call_id": call["id"], "content": result}


def answer(messages):
    reply = send(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        {"model": "gpt-4.1", "messages": messages, "tools": [{"type": "function", "function": TOOL}]},
        {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )["choices"][0]["message"]
    if not reply.get("tool_calls"):
        return reply["content"]
    return answer([*messages, reply, *map(run_tool, reply["tool_calls"])])


def chat(session, message):
    with closing(sqlite3.connect(os.environ["DATABASE"], isolation_level=None)) as db:
        rows = db.execute("select message from messages where session = ? order by id", [session])
        earlier, asked = [json.loads(row[0]) for row in rows], {"role": "user", "content": message}
        text = answer([{"role": "system", "content": INSTRUCTIONS}, *earlier, asked])
        said = [(session, json.dumps(each)) for each in (asked, {"role": "assistant", "content": text})]
        db.executemany("insert into messages (session, message) values (?, ?)", said)
    return text


def application(request, start_response):
    body = json.loads(request["wsgi.input"].read(int(request["CONTENT_LENGTH"])))
    try:
        status, result = "200 OK", {"reply": chat(**body)}
    except HTTPError as error:
        status, result = "502 Bad Gateway", {"error": f"The model answered HTTP {error.code}."}
    start_response(status, [("content-type", "application/json; charset=utf-8")])
    return [json.dumps(result, indent=2).encode()]


if __name__ == "__main__":
    make_server("127.0.0.1", int(os.environ["PORT"]), application).serve_forever()
