"""A small help desk with guardrails, handoffs and an agent as a tool. It runs as a command or a server."""

import json
import os
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import mini

STEP_LIMIT = 6
ORDERS = {"ORD-71": "delivered", "ORD-72": "on its way"}
TEXT = {"type": "string"}
tickets = {}


def request(system, history, **more):
    status, answer = mini.post(
        {"model": "m", "messages": [{"role": "system", "content": system}, *history], **more}
    )
    if status != 200:
        raise OSError(f"The model answered {status}.")
    return json.loads(answer)["choices"][0]["message"]


def decide(system, field, kind, prompt):
    schema = {"type": "object", "properties": {"reasoning": TEXT, field: kind}}
    form = {"type": "json_schema", "json_schema": {"name": "decision", "schema": schema}}
    return json.loads(
        request(system, [{"role": "user", "content": prompt}], response_format=form)["content"]
    )[field]


def is_refused(prompt):
    with ThreadPoolExecutor() as pool:
        homework = pool.submit(decide, "Say if it is homework.", "is_homework", {"type": "boolean"}, prompt)
        tone = pool.submit(decide, "Rate the tone.", "tone", {"enum": ["rude", "ok", "angry"]}, prompt)
    return homework.result() or tone.result() == "rude"


def list_orders():
    return json.dumps([{"order_id": each} for each in ORDERS])


def refund(order_id, speed="usual", notify=False):
    if order_id not in ORDERS:
        return "No such order."
    if ORDERS[order_id] != "delivered":
        return "It has not come yet."
    days = 1 if speed == "express" else 5
    return f"Refunded in {days} days." + (" A mail is sent." if notify else "")


def open_ticket():
    ticket = str(uuid.uuid4())
    tickets[ticket] = "open"
    return json.dumps({"id": ticket})


def close_ticket(ticket_id):
    return "Closed." if ticket_id in tickets else "No such ticket."


def in_french(words):
    return request("Put it into French.", [{"role": "user", "content": words}])["content"]


REFUND = {"order_id": TEXT, "speed": {"enum": ["usual", "express"]}, "notify": {"type": "boolean"}}
# Each tool is a function or the name of an agent, with its arguments, of which the first is required.
AGENTS = {
    "triage": {"to_billing": ("billing", {}), "transfer_to_repairs": ("repairs", {})},
    "billing": {"list_orders": (list_orders, {}), "refund": (refund, REFUND), "to_repairs": ("repairs", {})},
    "repairs": {
        "open_ticket": (open_ticket, {}),
        "close_ticket": (close_ticket, {"ticket_id": TEXT}),
        "in_french": (in_french, {"words": TEXT}),
    },
}


def declared(agent):
    for name, (_, arguments) in AGENTS[agent].items():
        parameters = {"type": "object", "properties": arguments, "required": list(arguments)[:1]}
        yield {"type": "function", "function": {"name": name, "parameters": parameters}}


def answer(state, prompt):
    if is_refused(prompt):
        return "That is not for this desk."
    history = state.setdefault("history", [])
    history.append({"role": "user", "content": prompt})
    for _ in range(STEP_LIMIT):
        agent = state.setdefault("agent", "triage")
        reply = request(f"You are the {agent} agent.", history, tools=list(declared(agent)))
        history.append(reply)
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            history.append(
                {"role": "tool", "tool_call_id": call["id"], "content": act(state, agent, call["function"])}
            )
    return "I give up."


def act(state, agent, call):
    try:
        tool, _ = AGENTS[agent][call["name"]]
        if callable(tool):
            return tool(**json.loads(call["arguments"]))
    except (KeyError, TypeError, ValueError) as error:
        return f"Error: {type(error).__name__}"
    state["agent"] = tool
    return "Handed over."


threads = {}
DOCUMENT = {
    "paths": {
        "/feedback": {
            "post": {
                "requestBody": {"content": {"application/json": {"schema": {"properties": {"stars": {}}}}}}
            }
        },
        "/chat": {"post": {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/Chat"}}}}}},
    },
    "Chat": {"properties": {"text": TEXT, "thread_id": TEXT}, "required": ["text"]},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(DOCUMENT)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        thread = (
            self.path.removeprefix("/threads/")
            if self.path.startswith("/threads/")
            else body.get("thread_id")
        )
        thread = thread or "t_1" + os.urandom(5).hex()
        self.send({"thread_id": thread, "reply": answer(threads.setdefault(thread, {}), body["text"])})

    def send(self, document):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


if "PORT" in os.environ:
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
else:
    print(answer({}, sys.argv[1]))
