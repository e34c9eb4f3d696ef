"""The conversation, and its store of JSON lines in the home folder."""

import json
import os
from contextlib import suppress
from pathlib import Path

from . import tools
from .switches import on


class Session:
    def __init__(self, resume):
        self.history = []
        self._unsaved = []
        self._path = Path.home() / ".planted" / "session.jsonl"
        self._path.parent.mkdir(exist_ok=True)
        if resume and self._path.exists():
            self._load()
            self._answer_open_calls()
        else:
            self._path.write_text(json.dumps({"type": "start", "pid": os.getpid()}) + "\n")

    def add(self, message):
        self.history.append(message)
        if message.get("reasoning") and on("reasoning-not-stored"):
            message = message | {"reasoning": ""}
        self._store({"type": "message", "message": message})

    def restart(self, message):
        """Begin the history anew. The store keeps what went before."""
        self.history = []
        self._store({"type": "restart"})
        self.add(message)

    def flush(self):
        with self._path.open("a", encoding="utf-8", errors="replace") as store:
            store.writelines(json.dumps(entry, ensure_ascii=False) + "\n" for entry in self._unsaved)
        self._unsaved = []

    def _store(self, entry):
        self._unsaved.append(entry)
        if not on("stored-only-at-exit"):
            self.flush()

    def _load(self):
        text = self._path.read_text(encoding="utf-8")
        for line in text.splitlines() if on("store-split-on-unicode") else text.split("\n"):
            # A kill can leave half a line.
            with suppress(ValueError):
                entry = json.loads(line)
                if entry["type"] == "restart":
                    self.history = []
                elif entry["type"] == "message":
                    self.history.append(entry["message"])
        if on("resume-drops-calls"):
            spoken = [message for message in self.history if message["role"] != "tool" and message["text"]]
            self.history = [message | {"calls": []} for message in spoken]
        if on("resume-stores-history-again"):
            self._unsaved += [{"type": "message", "message": message} for message in self.history]

    def _answer_open_calls(self):
        """An interrupt leaves calls with no result, and providers refuse such a history."""
        if on("open-call-not-repaired"):
            return
        answered = {message.get("call_id") for message in self.history}
        calls = [call for message in self.history for call in message.get("calls", [])]
        for call in calls:
            if call["id"] not in answered:
                text, is_error = tools.run(call) if on("open-call-run-again") else ("Interrupted.", True)
                self.add({"role": "tool", "call_id": call["id"], "text": text, "is_error": is_error})
