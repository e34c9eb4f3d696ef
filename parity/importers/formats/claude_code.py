"""Reads Claude Code's session files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from parity.base import Json
from parity.importers.finishes import early_finish
from parity.importers.formats.base import Importer
from parity.importers.message_parser import as_text, parse_items
from parity.importers.session import COMPACTED_GAP, LoggedSession, SubAgent
from parity.importers.turn_builder import TurnBuilder, is_injected_context
from parity.model.conversation import Item

# The key of the main agent's chain. A sub-agent's key is its id.
_MAIN_AGENT = None


@dataclass
class _Chain:
    """The messages of the main agent or of one sub-agent."""

    builder: TurnBuilder = field(default_factory=TurnBuilder)
    # The id of the latest reply. A reply has a line for each of its blocks, with results between them.
    reply_id: Json = None


class ClaudeCode(Importer):
    name = "Claude Code"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # Each session with its chains, by the session's id.
        self._sessions: dict[str, tuple[LoggedSession, dict[Json, _Chain]]] = {}

    def accepts(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"sessionId", "uuid", "type"}

    def is_bookkeeping(self, document: Json) -> bool:
        if not self._sessions or not isinstance(document, dict):
            return False
        line_type = document.get("type")
        return isinstance(line_type, str) and line_type not in ("user", "assistant")

    def companion_files(self) -> list[Path]:
        if not self._sessions:
            return []
        return sorted((self.path.parent / self.path.stem / "subagents").glob("*.jsonl"))

    def read(self, document: Json) -> tuple[()]:
        session, chains = self._session_of(document)
        agent_id = document.get("agentId", "") if document.get("isSidechain") else _MAIN_AGENT
        chain = chains.setdefault(agent_id, _Chain())
        if document.get("isCompactSummary"):
            session.gaps.append(COMPACTED_GAP)
        elif document["type"] == "assistant":
            _add_assistant_line(chain, document)
        elif document["type"] == "user" and not document.get("isMeta"):
            _add_user_line(chain.builder, document)
        return ()

    def finish(self) -> Iterator[LoggedSession]:
        for session, chains in self._sessions.values():
            session.turns = chains.pop(_MAIN_AGENT).builder.finish()
            for chain in chains.values():
                session.sub_agents += [SubAgent("", "", turn) for turn in chain.builder.finish()]
            yield session

    def _session_of(self, line: dict[str, Json]) -> tuple[LoggedSession, dict[Json, _Chain]]:
        session_id = line["sessionId"]
        if session_id not in self._sessions:
            session = LoggedSession("", [], profile="claude-code")
            if isinstance(line.get("cwd"), str):
                session.folder = line["cwd"]
            self._sessions[session_id] = (session, {_MAIN_AGENT: _Chain()})
        return self._sessions[session_id]


def _add_assistant_line(chain: _Chain, line: dict[str, Json]) -> None:
    message = line["message"]
    if line.get("isApiErrorMessage"):
        chain.builder.add_error(f"{line.get('apiErrorStatus', '')} {as_text(message['content'])}")
    elif message.get("model") != "<synthetic>":
        if message.get("id") != chain.reply_id:
            chain.builder.end_reply()
        chain.reply_id = message.get("id")
        chain.builder.add(parse_items(message["content"], "assistant"))
        finish = early_finish(message)
        if finish:
            chain.builder.current_reply().finish = finish


def _add_user_line(builder: TurnBuilder, line: dict[str, Json]) -> None:
    """Add a line that holds either tool results or a prompt."""
    items = list(parse_items(line["message"]["content"]))
    results = [item for item in items if item.kind == "result"]
    details = line.get("toolUseResult")
    for result in results:
        call = builder.add_result(result)
        if call and isinstance(details, dict):
            output = details["file"].get("content") if "file" in details else details.get("stdout")
            call.unwrapped_result = output if isinstance(output, str) else None
    if results:
        return
    typed_texts = [item.text for item in items if not is_injected_context(item.text)]
    if typed_texts:
        builder.add([Item("user", "\n".join(typed_texts))])
