"""Gemini CLI's chat files: one document, or lines in which a later copy of a message replaces the earlier."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.messages import as_text, first
from parity.importers.session import Dialogue, LoggedCall, LoggedSession, is_context
from parity.model.conversation import Item

_WRAPPED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>", re.DOTALL)
_SHELL_OUTPUT = re.compile(
    r"Output: (?:\(empty\)|(.*?))(\n(?:Exit Code|Signal|Process Group PGID): .*)", re.DOTALL
)


class GeminiCli(Importer):
    name = "Gemini CLI"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._head: dict[str, Json] = {}
        self._messages: dict[Json, list[Item | LoggedCall]] = {}

    def claims(self, document: Json) -> bool:
        if not isinstance(document, dict):
            return False
        is_line = document.keys() >= {"id", "type", "content"} or str(next(iter(document), ""))[:1] == "$"
        return document.keys() >= {"sessionId", "projectHash"} or (bool(self._head) and is_line)

    def read(self, document: Json) -> Iterator[LoggedSession]:
        if "projectHash" in document and document["sessionId"] != self._head.get("sessionId"):
            yield from self.finish()
            self._head, self._messages = document, {}
        for message in document.get("messages", [document]):
            if message.get("type") in ("user", "gemini"):
                self._messages[message["id"]] = [*_pieces(message)]

    def finish(self) -> Iterator[LoggedSession]:
        if self._head.get("kind") == "subagent":
            return
        dialogue = Dialogue()
        for pieces in self._messages.values():
            dialogue.end_reply()
            for piece in pieces:
                if isinstance(piece, Item):
                    dialogue.add([piece])
                else:
                    dialogue.reply().calls.append(piece)
        session = LoggedSession("", dialogue.finished(), profile="gemini-cli")
        session.folder = _folder(session, self._head.get("projectHash"))
        yield session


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
