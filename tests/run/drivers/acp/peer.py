# ruff: noqa: F821
"""The ACP side of a test agent, with no library, so that it starts quickly. It follows tests/mini.py."""

import json
import queue
import sys
import threading

messages.clear()
answers = queue.Queue()
writing = threading.Lock()
# Every request and notification that the client sent, and the ids of its prompts that are not yet answered.
heard, unanswered = [], []
OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"]


class Refusal(Exception):
    """Its arguments are a JSON-RPC error's code and message."""


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def update(kind, /, session="s", **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind} | fields})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def request(method, **params):
    send(id="asked", method=method, params={"sessionId": "s"} | params)
    return answers.get()


def permit(options=OPTIONS, **call):
    """The kind of the option that was selected, or "cancelled"."""
    offered = [{"optionId": f"id-{kind}", "name": "?", "kind": kind} for kind in options]
    answer = request("session/request_permission", toolCall={"toolCallId": "c"} | call, options=offered)
    return answer["result"]["outcome"].get("optionId", "cancelled").removeprefix("id-")


def turn():
    """It may return a stop reason."""
    try:
        say(loop())
    except SystemExit:
        raise Refusal(-32603, "The model failed.") from None


def on_prompt(params):
    messages.append({"role": "user", "content": params["prompt"][0]["text"]})
    return {"stopReason": turn() or "end_turn"}


def on_cancel():
    if unanswered:
        send(id=unanswered.pop(), result={"stopReason": "cancelled"})


handlers = {
    "initialize": lambda params: {"protocolVersion": 1},
    "session/new": lambda params: {"sessionId": "s"},
    "session/prompt": on_prompt,
}


def respond(message):
    try:
        answer = {"result": handlers[message["method"]](message["params"])}
    except Refusal as refusal:
        answer = {"error": dict(zip(["code", "message"], refusal.args, strict=True))}
    if message["id"] in unanswered:
        unanswered.remove(message["id"])
        send(id=message["id"], **answer)


def serve():
    for message in map(json.loads, sys.stdin):
        if "method" not in message:
            answers.put(message)
            continue
        heard.append(message)
        if message["method"] == "session/cancel":
            on_cancel()
        else:
            unanswered.append(message["id"])
            threading.Thread(target=respond, args=[message], daemon=True).start()
