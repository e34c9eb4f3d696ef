"""Claude Code's session files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.messages import as_text, items_of
from parity.importers.session import COMPACTED, Dialogue, LoggedSession, SubAgent, is_context
from parity.model.conversation import Item


@dataclass
class _Chain:
    """The messages of the main agent or of one sub-agent."""

    dialogue: Dialogue = field(default_factory=Dialogue)
    # A reply has a line for each of its blocks, and results may come between them.
    reply_id: Json = None


class ClaudeCode(Importer):
    name = "Claude Code"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._sessions: dict[str, tuple[LoggedSession, dict[Json, _Chain]]] = {}

    def claims(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"sessionId", "uuid", "type"}

    def passes_over(self, document: Json) -> bool:
        is_note = isinstance(document, dict) and isinstance(document.get("type"), str)
        return is_note and bool(self._sessions) and document["type"] not in ("user", "assistant")

    def companions(self) -> list[Path]:
        return (
            sorted((self.path.parent / self.path.stem / "subagents").glob("*.jsonl"))
            if self._sessions
            else []
        )

    def read(self, document: Json) -> tuple[()]:
        folder = folder if isinstance(folder := document.get("cwd"), str) else None
        new = LoggedSession("", [], folder=folder, profile="claude-code")
        session, chains = self._sessions.setdefault(document["sessionId"], (new, {None: _Chain()}))
        owner = document.get("agentId", "") if document.get("isSidechain") else None
        chain = chains.setdefault(owner, _Chain())
        if document.get("isCompactSummary"):
            session.gaps.append(COMPACTED)
        elif document["type"] == "assistant":
            _note_reply(chain, document)
        elif document["type"] == "user" and not document.get("isMeta"):
            _note_input(chain.dialogue, document)
        return ()

    def finish(self) -> Iterator[LoggedSession]:
        for session, chains in self._sessions.values():
            session.turns = chains.pop(None).dialogue.finished()
            turns = (turn for chain in chains.values() for turn in chain.dialogue.finished())
            session.sub_agents = [SubAgent("", "", turn) for turn in turns]
            yield session


def _note_reply(chain: _Chain, line: dict[str, Json]) -> None:
    message = line["message"]
    if line.get("isApiErrorMessage"):
        chain.dialogue.fail(f"{line.get('apiErrorStatus', '')} {as_text(message['content'])}")
    elif message.get("model") != "<synthetic>":
        if message.get("id") != chain.reply_id:
            chain.dialogue.end_reply()
        chain.reply_id = message.get("id")
        chain.dialogue.add(items_of(message["content"], "assistant"))


def _note_input(dialogue: Dialogue, line: dict[str, Json]) -> None:
    items, details = [*items_of(line["message"]["content"])], line.get("toolUseResult")
    results = [item for item in items if item.kind == "result"]
    for call in filter(None, map(dialogue.note_result, results)):
        if isinstance(details, dict):
            output = details["file"].get("content") if "file" in details else details.get("stdout")
            call.output = output if isinstance(output, str) else None
    if not results and (typed := [item.text for item in items if not is_context(item.text)]):
        dialogue.add([Item("user", "\n".join(typed))])
