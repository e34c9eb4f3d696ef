"""Reads Codex's rollout files."""

import re
from collections.abc import Iterator
from pathlib import Path

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.message_parser import as_text, parse_items
from parity.importers.session import COMPACTED_GAP, LoggedCall, LoggedSession, SubAgent
from parity.importers.turn_builder import TurnBuilder

_OUTPUT_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process |Exit code|Original token|Total output)[^\n]*\n)+Output:\n?"
)
_GAP_BY_TYPE = {
    "compacted": COMPACTED_GAP,
    "web_search_call": "The provider's own web searches are left out.",
    "local_shell_call": "Calls of the provider's own shell tool are left out.",
}


class Codex(Importer):
    name = "Codex"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._begin_session({})

    def accepts(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"timestamp", "type", "payload"}

    def read(self, document: Json) -> Iterator[LoggedSession]:
        line_type = document["type"]
        payload = document["payload"]
        if line_type == "session_meta":
            source = payload.get("source")
            if isinstance(source, dict) and "subagent" in source:
                self._current = TurnBuilder()
                self._sub_agents[payload["id"]] = self._current
            elif payload.get("id") != self._metadata.get("id"):
                yield from self.finish()
                self._begin_session(payload)
        elif line_type == "response_item":
            if not _is_marked_as_context(payload) and payload["type"] != "web_search_call":
                self._current.add(parse_items(payload))
        elif line_type == "event_msg":
            self._read_event(payload)
        for type_name in (line_type, payload.get("type")):
            if type_name in _GAP_BY_TYPE:
                self._gaps.append(_GAP_BY_TYPE[type_name])

    def companion_files(self) -> Iterator[Path]:
        """Yield the files of the sub-agents, which have the sub-agent's id in their names.

        Each file is read before the next is asked for, and may spawn more sub-agents.
        """
        tried: set[str] = set()
        while True:
            agent_ids = self._unread_sub_agent_ids() - tried
            if not agent_ids:
                return
            tried |= agent_ids
            for agent_id in sorted(agent_ids):
                yield from self.path.parent.glob(f"*{agent_id}.jsonl")

    def finish(self) -> Iterator[LoggedSession]:
        session = LoggedSession("", self._main.finish(), profile="codex", gaps=self._gaps)
        if isinstance(self._metadata.get("cwd"), str):
            session.folder = self._metadata["cwd"]
        # A forked sub-agent starts with a copy of the main agent's turns.
        main_prompts = {turn.prompt for turn in session.turns}
        for builder in self._sub_agents.values():
            for turn in builder.finish():
                if turn.prompt not in main_prompts:
                    session.sub_agents.append(SubAgent("", "", turn))
        if self._unread_sub_agent_ids():
            session.gaps.append("The file of a sub-agent is not in the same folder.")
        for call in session.calls:
            unwrap_command_output(call)
        yield session

    def _begin_session(self, metadata: dict[str, Json]) -> None:
        self._metadata = metadata
        self._gaps: list[str] = []
        self._main = TurnBuilder()
        self._sub_agents: dict[Json, TurnBuilder] = {}
        # The agent that the next lines belong to.
        self._current = self._main

    def _read_event(self, event: dict[str, Json]) -> None:
        if event["type"] == "item_completed" and event["item"].get("status") == "failed":
            call = self._current.calls_by_id.get(event["item"].get("id"))
            if call:
                call.failed = True
        elif event["type"] == "task_complete" and event.get("error"):
            self._current.add_error(as_text(event["error"]))

    def _unread_sub_agent_ids(self) -> set[str]:
        """Return the ids of the sub-agents that were spawned, and whose lines have not been read."""
        spawned: set[str] = set()
        for builder in (self._main, *self._sub_agents.values()):
            for call in builder.calls_by_id.values():
                if call.name.endswith("spawn_agent"):
                    spawned.update(re.findall(r'"agent_id": ?"([\w-]+)"', call.result or ""))
        return spawned - self._sub_agents.keys()


def _is_marked_as_context(message: dict[str, Json]) -> bool:
    """Return whether Codex marks every part of a user message as its own. Older releases mark nothing."""
    metadata = message.get("internal_chat_message_metadata_passthrough") or {}
    kinds = metadata.get("content_item_kinds")
    if message.get("role") != "user" or not kinds:
        return False
    return not any(kind.startswith(("user.", "unknown")) for kind in kinds)


def unwrap_command_output(call: LoggedCall) -> None:
    """Take the command's own output and its failure from a result that has Codex's header."""
    if not call.result:
        return
    header = _OUTPUT_HEADER.match(call.result)
    if header:
        call.unwrapped_result = call.result[header.end() :]
        if re.search("code:? -?[1-9]", header[0]):
            call.failed = True
