"""Codex's rollout files."""

import re
from collections.abc import Iterator
from pathlib import Path

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.messages import as_text, items_of
from parity.importers.session import COMPACTED, Dialogue, LoggedCall, LoggedSession, SubAgent

_WRAPPING = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process |Exit code|Original token|Total output)[^\n]*\n)+Output:\n?"
)
_GAPS = {
    "compacted": COMPACTED,
    "web_search_call": "The provider's own web searches are left out.",
    "local_shell_call": "Calls of the provider's own shell tool are left out.",
}


class Codex(Importer):
    name = "Codex"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._begin({})

    def _begin(self, meta: dict[str, Json]) -> None:
        self._meta, self._gaps = meta, list[str]()
        self._main = self._dialogue = Dialogue()
        self._helpers: dict[Json, Dialogue] = {}

    def claims(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"timestamp", "type", "payload"}

    def read(self, document: Json) -> Iterator[LoggedSession]:
        kind, payload = document["type"], document["payload"]
        if kind == "session_meta":
            if isinstance(source := payload.get("source"), dict) and "subagent" in source:
                self._dialogue = self._helpers[payload["id"]] = Dialogue()
            elif payload.get("id") != self._meta.get("id"):
                yield from self.finish()
                self._begin(payload)
        elif kind == "response_item" and not _is_context(payload):
            self._dialogue.add(items_of(payload) if payload["type"] != "web_search_call" else ())
        elif kind == "event_msg" and payload["type"] == "item_completed":
            if payload["item"].get("status") == "failed" and (
                call := self._dialogue.calls.get(payload["item"].get("id"))
            ):
                call.failed = True
        elif kind == "event_msg" and payload["type"] == "task_complete" and payload.get("error"):
            self._dialogue.fail(as_text(payload["error"]))
        self._gaps += [gap for key in (kind, payload.get("type")) if (gap := _GAPS.get(key))]

    def companions(self) -> Iterator[Path]:
        """A sub-agent's file has its id in its name, and may name more."""
        tried: set[str] = set()
        while wanted := self._spawned() - tried - self._helpers.keys():
            tried |= wanted
            yield from (path for each in sorted(wanted) for path in self.path.parent.glob(f"*{each}.jsonl"))

    def finish(self) -> Iterator[LoggedSession]:
        folder = folder if isinstance(folder := self._meta.get("cwd"), str) else None
        session = LoggedSession("", self._main.finished(), folder=folder, profile="codex", gaps=self._gaps)
        # A forked one starts with a copy of the history.
        copied = {turn.prompt for turn in session.turns}
        turns = (turn for helper in self._helpers.values() for turn in helper.finished())
        session.sub_agents = [SubAgent("", "", turn) for turn in turns if turn.prompt not in copied]
        if self._spawned() - self._helpers.keys():
            session.gaps.append("The file of a sub-agent is not in the same folder.")
        for call in session.calls:
            unwrap(call)
        yield session

    def _spawned(self) -> set[str]:
        calls = (call for each in (self._main, *self._helpers.values()) for call in each.calls.values())
        results = " ".join(call.result or "" for call in calls if call.name.endswith("spawn_agent"))
        return set(re.findall(r'"agent_id": ?"([\w-]+)"', results))


def _is_context(payload: dict[str, Json]) -> bool:
    """Newer releases say what each part of a message is."""
    kinds = (payload.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds")
    if payload.get("role") != "user" or not kinds:
        return False
    return not any(kind.startswith(("user.", "unknown")) for kind in kinds)


def unwrap(call: LoggedCall) -> None:
    if call.result and (wrapping := _WRAPPING.match(call.result)):
        call.output = call.result[wrapping.end() :]
        call.failed |= bool(re.search("code:? -?[1-9]", wrapping[0]))
