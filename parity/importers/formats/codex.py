"""Codex's rollout files."""

import re
from collections.abc import Iterator
from pathlib import Path

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.messages import as_text, items_of
from parity.importers.session import Dialogue, LoggedCall, LoggedSession

_WRAPPING = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process |Exit code|Original token|Total output)[^\n]*\n)+Output:\n?"
)
_GAPS = {
    "compacted": "Its history was compacted, which a replay will not do at the same place.",
    "web_search_call": "The provider's own web searches are left out.",
    "local_shell_call": "Calls of the provider's own shell tool are left out.",
    "spawn_agent": "Codex's sub-agents have files of their own, and are not rebuilt.",
}


class Codex(Importer):
    name = "Codex"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._begin({})

    def claims(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"timestamp", "type", "payload"}

    def read(self, document: Json) -> Iterator[LoggedSession]:
        kind, payload = document["type"], document["payload"]
        if kind == "session_meta" and payload.get("id") != self._meta.get("id"):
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
        self._gaps += [
            gap for key in (kind, payload.get("type"), payload.get("name")) if (gap := _GAPS.get(key))
        ]

    def finish(self) -> Iterator[LoggedSession]:
        if isinstance(source := self._meta.get("source"), dict) and "subagent" in source:
            return
        folder = folder if isinstance(folder := self._meta.get("cwd"), str) else None
        session = LoggedSession(
            "", self._dialogue.finished(), folder=folder, profile="codex", gaps=self._gaps
        )
        for call in session.calls:
            unwrap(call)
        yield session

    def _begin(self, meta: dict[str, Json]) -> None:
        self._meta, self._dialogue, self._gaps = meta, Dialogue(), list[str]()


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
