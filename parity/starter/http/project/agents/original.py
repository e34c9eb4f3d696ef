"""A small support agent: it answers POST /chat, refunds through an API, and keeps its chats in SQLite."""

import json
import os
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

SYSTEM = {"role": "system", "content": "You help the customers of a shop."}
REFUND = {
    "name": "refund",
    "description": "Refund an amount in euros.",
    "parameters": {
        "type": "object",
        "properties": {"order": {"type": "string"}, "amount": {"type": "number"}},
        "required": ["order", "amount"],
    },
}


def post(url, body, **headers):
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    # On macOS urllib would otherwise send even a local request through the system's proxy.
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


def ask(messages):
    body = {"model": "gpt-4.1", "messages": messages, "tools": [{"type": "function", "function": REFUND}]}
    url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
    return post(f"{url}/chat/completions", body, Authorization=f"Bearer {key}")["choices"][0]["message"]


def refund(order, amount):
    try:
        made = post(os.environ["ORDERS_URL"] + "/refunds", {"order": order, "cents": round(amount * 100)})
    except HTTPError as error:
        return f"Error: the shop answered HTTP {error.code}."
    return f"Made the refund {made['id']}."


def chat(session, prompt):
    with closing(sqlite3.connect(os.environ["DATABASE"])) as db, db:
        rows = db.execute("select message from messages where session = ? order by id", [session])
        earlier = [json.loads(message) for (message,) in rows]
        new = [{"role": "user", "content": prompt}]
        while (reply := ask([SYSTEM, *earlier, *new])).get("tool_calls"):
            new.append({"role": "assistant", "content": reply["content"], "tool_calls": reply["tool_calls"]})
            for call in reply["tool_calls"]:
                result = refund(**json.loads(call["function"]["arguments"]))
                new.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        new.append({"role": "assistant", "content": reply["content"]})
        for message in new[0], new[-1]:
            db.execute("insert into messages values (null, ?, ?)", [session, json.dumps(message)])
    return reply["content"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, answer = 200, {"reply": chat(body["session"], body["message"])}
        except HTTPError as error:
            status, answer = 502, {"error": f"The model answered HTTP {error.code}."}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
