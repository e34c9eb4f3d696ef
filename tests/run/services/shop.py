"""A small support agent that is an HTTP service. Tests append code that changes it, and then `serve()`."""

import json
import os
import sqlite3
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SYSTEM = "You help customers."
histories = {}
pool = ThreadPoolExecutor()


def fetch(url, body=None, headers=None, method=None):
    """The status and text. A body that is bytes goes as it is."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = ({"content-type": "application/json"} if data else {}) | (headers or {})
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method)) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def orders(path, *words, **options):
    return fetch(os.environ["ORDERS"] + path, *words, **options)


def model(path, body):
    status, text = fetch(os.environ["OPENAI_BASE_URL"] + path, body, {"authorization": "Bearer dummy"})
    if status != 200:
        raise RuntimeError(text)
    return json.loads(text)


def ask(system, messages, name="m", tools=()):
    offered = [
        {"type": "function", "function": {"name": each, "parameters": {"type": "object"}}} for each in tools
    ]
    body = {"model": name, "messages": [{"role": "system", "content": system}, *messages]}
    return model("/chat/completions", body | ({"tools": offered} if tools else {}))["choices"][0]["message"]


def aside(system, prompt, name="m"):
    return ask(system, [{"role": "user", "content": prompt}], name)["content"]


def work(session, **args):
    """The one tool."""
    return "ok"


def chat(session, prompt):
    history = histories.setdefault(session, [])
    history.append({"role": "user", "content": prompt})
    while True:
        message = ask(SYSTEM, history, tools=["work"])
        history.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = work(session, **json.loads(call["function"]["arguments"]))
            history.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})


def respond(body):
    """The status, the content type and the pieces of the body."""
    return 200, "application/json", [json.dumps({"reply": chat(body["session"], body["message"])})]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            status, kind, pieces = respond(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        except Exception as error:
            status, kind, pieces = 500, "text/plain", [repr(error)]
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())

    def log_message(self, *words):
        pass


def serve():
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


__all__ = ["sqlite3", "sys", "threading", "time", "uuid"]
