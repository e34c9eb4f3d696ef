"""The agent whose runs the samples beside it hold. A change in it would make them stale."""

import json
import os
import sqlite3
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

IS_NEW = "--new" in sys.argv


def post(url, body):
    return json.load(urlopen(Request(url, json.dumps(body).encode(), {"content-type": "application/json"})))


def save(args):
    Path(args["file"]).write_text(args["text"] + "\n" * IS_NEW)
    return f"{'Result: ' * IS_NEW}Saved {Path(args['file']).absolute()} as job {os.getpid()}."


def status(args):
    return json.dumps({"verbose": not IS_NEW})


def refund(args):
    post(os.environ["SHOP"] + "/refunds", {"amount": args["amount"] * (100 if IS_NEW else 1)})
    with sqlite3.connect(os.environ["DB"]) as database:
        database.execute("insert into refunds values (1, ?)", ["done" if IS_NEW else "paid"])
    return json.dumps({"approved": "--refuses" not in sys.argv})


tools = {"save": save, "status": status, "refund": refund}
offered = [{"type": "function", "function": {"name": n, "parameters": {"type": "object"}}} for n in tools]
messages = [{"role": "system", "content": f"Work in {Path.cwd()}."}, {"role": "user", "content": sys.argv[1]}]
while True:
    try:
        body = {"model": "m-2" if IS_NEW else "m-1", "messages": messages, "tools": offered}
        message = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]["message"]
    except HTTPError as error:
        if error.code == 429 or (error.code == 500 and not IS_NEW):
            continue
        sys.exit(f"error: HTTP {error.code}")
    messages.append(message)
    if not message.get("tool_calls"):
        break
    for call in message["tool_calls"]:
        result = tools[call["function"]["name"]](json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
print(message["content"].upper() if IS_NEW else message["content"])
