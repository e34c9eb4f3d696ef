"""A small coding agent: it asks the model, runs the tools that the model calls, and prints the answer."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

MODEL = "gpt-4.1"
INSTRUCTIONS = "You are a coding agent. Use the tools to work in the current folder."
MAX_STEPS = 10
MAX_RETRIES = 2


def read(path):
    """Read a text file."""
    return Path(path).read_bytes().decode()


def write(path, content):
    """Create or replace a text file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode())
    return f"Wrote {path}"


def edit(path, old, new):
    """Replace the first occurrence of some text in a file."""
    text = read(path)
    if old not in text:
        raise ValueError(f"{path} does not contain that text")
    write(path, text.replace(old, new, 1))
    return f"Edited {path}"


def bash(command):
    """Run a shell command."""
    done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode(errors="replace")
    return output + (f"[exit status {done.returncode}]" if done.returncode else "")


TOOLS = {tool.__name__: tool for tool in (read, write, edit, bash)}


def describe(tool):
    names = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {
        "type": "function",
        "function": {"name": tool.__name__, "description": tool.__doc__, "parameters": schema},
    }


def run_tool(name, arguments):
    if name not in TOOLS:
        return f"Error: there is no tool named {name}"
    try:
        return TOOLS[name](**json.loads(arguments))
    except (OSError, TypeError, ValueError) as error:
        return f"Error: {error}"


def ask(messages):
    body = {"model": MODEL, "messages": messages, "tools": [describe(tool) for tool in TOOLS.values()]}
    request = Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    # On macOS urllib would otherwise send even a local request through the system's proxy.
    opener = build_opener(ProxyHandler({}))
    retries = 0
    while True:
        try:
            with opener.open(request) as response:
                return json.load(response)["choices"][0]["message"]
        except HTTPError as error:
            if retries == MAX_RETRIES or (error.code != 429 and error.code < 500):
                sys.exit(f"The model answered HTTP {error.code}.")
            time.sleep(float(error.headers.get("Retry-After", 0.05)))
            retries += 1


def main(prompt):
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    for _ in range(MAX_STEPS):
        reply = ask(messages)
        if not reply.get("tool_calls"):
            print(reply.get("content") or "")
            return
        messages.append(
            {"role": "assistant", "content": reply.get("content"), "tool_calls": reply["tool_calls"]}
        )
        for call in reply["tool_calls"]:
            result = run_tool(call["function"]["name"], call["function"]["arguments"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    sys.exit(f"No answer after {MAX_STEPS} steps.")


if __name__ == "__main__":
    main(sys.argv[1])
