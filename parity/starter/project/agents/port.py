"""A rewrite of original.py that streams its replies.

Its requests are spelled differently, which fails nothing. It also has three bugs, each marked SLIP.
Fix one and run `parity run` again.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

SYSTEM_PROMPT = "You are a coding agent. Use the tools to work in the current folder."
TOOLS = {
    "read": ("Read a text file.", ["path"]),
    "write": ("Create or replace a text file.", ["path", "content"]),
    "edit": ("Replace the first occurrence of some text in a file.", ["path", "old", "new"]),
    "bash": ("Run a shell command.", ["command"]),
}


class GaveUp(Exception):
    """The agent cannot reach an answer."""


class Workspace:
    def call(self, name, arguments):
        try:
            if name not in TOOLS:
                raise ValueError(f"there is no tool named {name}")
            return getattr(self, name)(**json.loads(arguments))
        except (OSError, TypeError, ValueError) as error:
            return f"Error: {error}"

    def read(self, path):
        with Path(path).open(encoding="utf-8", newline="") as file:
            return file.read()

    def write(self, path, content):
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("w", encoding="utf-8", newline="") as file:
            file.write(content)
        return f"Wrote {path}"

    def edit(self, path, old, new):
        # SLIP (files/edit-keeps-crlf): read_text turns CRLF into LF.
        # To fix it: text = self.read(path)
        text = Path(path).read_text(encoding="utf-8")
        start = text.find(old)
        if start < 0:
            raise ValueError(f"{path} does not contain that text")
        self.write(path, text[:start] + new + text[start + len(old) :])
        return f"Edited {path}"

    def bash(self, command):
        # SLIP (shell/stderr-reaches-model): the model never sees what a command writes to stderr.
        # To fix it: stderr = subprocess.STDOUT
        stderr = subprocess.DEVNULL
        with subprocess.Popen(["bash", "-c", command], stdout=subprocess.PIPE, stderr=stderr) as process:
            output = process.stdout.read().decode(errors="replace")
        return f"{output}[exit status {process.returncode}]" if process.returncode else output


class Model:
    def __init__(self, base_url, key):
        self.url = urlsplit(base_url + "/chat/completions")
        self.headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}

    def reply(self, history, retries=2):
        request = {"stream": True, "tools": list(tool_schemas()), "messages": history, "model": "gpt-4.1"}
        connect = HTTPSConnection if self.url.scheme == "https" else HTTPConnection
        with closing(connect(self.url.netloc)) as connection:
            connection.request(
                "POST", self.url.path, json.dumps(request, separators=(",", ":")), self.headers
            )
            response = connection.getresponse()
            if response.status == 200:
                return assemble(deltas(response))
        if not retries or not (response.status == 429 or response.status >= 500):
            raise GaveUp(f"The model answered HTTP {response.status}.")
        # SLIP (errors/retry-after): it ignores how long the provider asks it to wait.
        # To fix it: delay = float(response.getheader("retry-after", 0.05))
        delay = 0.05
        time.sleep(delay)
        return self.reply(history, retries - 1)


def tool_schemas():
    for name, (description, keys) in TOOLS.items():
        schema = {"required": keys, "properties": {key: {"type": "string"} for key in keys}, "type": "object"}
        yield {
            "function": {"parameters": schema, "description": description, "name": name},
            "type": "function",
        }


def deltas(response):
    for line in response:
        field, _, value = line.decode().partition(":")
        if field == "data" and value.strip() != "[DONE]":
            yield from (choice["delta"] for choice in json.loads(value)["choices"])


def assemble(deltas):
    text, calls = "", {}
    for delta in deltas:
        text += delta.get("content") or ""
        for piece in delta.get("tool_calls") or []:
            if piece["index"] not in calls:
                function = {"name": piece["function"]["name"], "arguments": ""}
                calls[piece["index"]] = {"id": piece["id"], "type": "function", "function": function}
            calls[piece["index"]]["function"]["arguments"] += piece["function"].get("arguments", "")
    return text, list(calls.values())


def message(role, text, **more):
    return {"role": role, "content": [{"type": "text", "text": text}], **more}


def answer(prompt, model, workspace, max_steps=10):
    history = [message("system", SYSTEM_PROMPT), message("user", prompt)]
    for _ in range(max_steps):
        text, calls = model.reply(history)
        if not calls:
            return text
        history.append({"role": "assistant", "content": text, "tool_calls": calls})
        history += [
            message("tool", workspace.call(**call["function"]), tool_call_id=call["id"]) for call in calls
        ]
    raise GaveUp(f"No answer after {max_steps} steps.")


if __name__ == "__main__":
    try:
        print(
            answer(
                sys.argv[1], Model(os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]), Workspace()
            )
        )
    except GaveUp as reason:
        sys.exit(str(reason))
