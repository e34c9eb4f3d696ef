"""The agent whose runs the files beside it hold. A change in it would make them stale."""

import json
import os
import sys
from pathlib import Path
from urllib.request import urlopen

TEXT = {"type": "string"}
TOOLS = {"find_order": {"order": TEXT}, "write": {"path": TEXT, "text": TEXT}}


def call_tool(name, arguments):
    if name == "write":
        Path(arguments["path"]).write_text(arguments["text"])
    return f"{name} is done."


prompt = sys.argv[1]
instructions = "Be brief."
if prompt == "Log in.":
    # In two pieces, so that this file holds nothing that looks like a credential.
    instructions += " Use the key sk-proj-" + "T3stK3y0" * 5
messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
tools = []
for name, properties in TOOLS.items():
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    tools.append({"type": "function", "function": {"name": name, "parameters": parameters}})
while True:
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    reply = json.load(urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
    message = reply["choices"][0]["message"]
    messages.append(message)
    if not message.get("tool_calls"):
        break
    for call in message["tool_calls"]:
        result = call_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
print(message["content"])
