"""Gemini CLI's chat files: one document, or lines in which a later copy of a message replaces the earlier."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.messages import as_text, first
from parity.importers.session import Dialogue, LoggedCall, LoggedSession, SubAgent, is_context
from parity.model.conversation import Item

# By id.
_Messages = dict[Json, list[Item | LoggedCall]]
_WRAPPED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>", re.DOTALL)
_SHELL_OUTPUT = re.compile(
    r"Output: (?:\(empty\)|(.*?))(\n(?:Exit Code|Signal|Process Group PGID): .*)", re.DOTALL
)


class GeminiCli(Importer):
    name = "Gemini CLI"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._head: dict[str, Json] = {}
        # Lines belong to the latest of these, which is the main agent's or a sub-agent's.
        self._messages: _Messages = {}
        self._main: _Messages = {}
        self._helpers: list[_Messages] = []

    def claims(self, document: Json) -> bool:
        if not isinstance(document, dict):
            return False
        is_line = document.keys() >= {"id", "type", "content"} or str(next(iter(document), ""))[:1] == "$"
        return document.keys() >= {"sessionId", "projectHash"} or (
            bool(self._head or self._helpers) and is_line
        )

    def read(self, document: Json) -> Iterator[LoggedSession]:
        if "projectHash" in document and document.get("kind") == "subagent":
            self._messages = {}
            self._helpers.append(self._messages)
        elif "projectHash" in document and document["sessionId"] != self._head.get("sessionId"):
            if self._head:
                yield from self.finish()
                self._helpers = []
            self._head, self._main = document, {}
            self._messages = self._main
        for message in document.get("messages", [document]):
            if message.get("type") in ("user", "gemini"):
                self._messages[message["id"]] = [*_pieces(message)]

    def companions(self) -> list[Path]:
        name = str(self._head.get("sessionId"))
        return sorted(self.path.parent.glob(f"{name}/*.json*")) if re.fullmatch(r"[\w-]+", name) else []

    def finish(self) -> Iterator[LoggedSession]:
        session = LoggedSession("", _dialogue(self._main).finished(), profile="gemini-cli")
        for turn in (turn for helper in self._helpers for turn in _dialogue(helper).finished()):
            turn.is_open &= all(call.name != "complete_task" for call in turn.replies[-1].calls)
            session.sub_agents.append(SubAgent("", "", turn))
        session.folder = _folder(session, self._head.get("projectHash"))
        yield session


def _dialogue(messages: _Messages) -> Dialogue:
    dialogue = Dialogue()
    for pieces in messages.values():
        dialogue.end_reply()
        for piece in pieces:
            if isinstance(piece, Item):
                dialogue.add([piece])
            else:
                dialogue.reply().calls.append(piece)
    return dialogue


def _pieces(message: dict[str, Json]) -> Iterator[Item | LoggedCall]:
    content = message["content"]
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = [part["text"] for part in parts if "text" in part and not part.get("thought")]
    if message["type"] == "gemini":
        yield Item("assistant", "".join(texts))
        yield from map(_call, message.get("toolCalls") or [])
    elif typed := "".join(text for text in texts if not is_context(text)):
        yield Item("user", typed)


def _call(logged: dict[str, Json]) -> LoggedCall:
    call = LoggedCall(str(logged["id"]), as_text(logged["name"]), as_text(logged.get("args") or {}))
    call.failed = logged.get("status") in ("error", "cancelled")
    if server := re.fullmatch(r"(.+) \((.+) MCP Server\)", logged.get("displayName") or ""):
        call.mcp = server[2], server[1]
    responses = (part.get("functionResponse", {}) for part in logged.get("result") or [])
    if response := next((each["response"] for each in responses if each.get("id") == call.id), None):
        call.result = as_text(first(response, "output", "error") or "")
        call.output = wrapped[1] if (wrapped := _WRAPPED.fullmatch(call.result)) else call.result
        if call.name == "run_shell_command" and (shell := _SHELL_OUTPUT.fullmatch(call.output)):
            call.output, call.failed = shell[1] or "", call.failed or "Exit Code" in shell[2]
    return call


def _folder(session: LoggedSession, digest: Json) -> str | None:
    """The file has only the digest of its path."""
    texts = "\n".join(f"{call.args}\n{call.result}" for call in session.calls)
    paths = map(PurePosixPath, set(re.findall(r"/[^\s\"'\\:;|&<>]{1,300}", texts)))
    folders = {str(folder) for path in paths for folder in (path, *path.parents)}
    return next(
        (each for each in folders if hashlib.sha256(each.encode(errors="replace")).hexdigest() == digest),
        None,
    )
