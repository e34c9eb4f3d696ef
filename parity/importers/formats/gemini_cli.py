"""Reads Gemini CLI's chat files.

A file is one document, or JSON lines in which a later copy of a message replaces the earlier one.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.message_parser import as_text, first_value
from parity.importers.session import LoggedCall, LoggedSession, LoggedTurn, SubAgent
from parity.importers.turn_builder import TurnBuilder, is_injected_context
from parity.model.conversation import Item

# The text and the calls of each message, by the message's id.
_Messages = dict[Json, list[Item | LoggedCall]]
_UNTRUSTED_CONTEXT = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>", re.DOTALL)
_SHELL_RESULT = re.compile(
    r"Output: (?:\(empty\)|(?P<output>.*?))(?P<footer>\n(?:Exit Code|Signal|Process Group PGID): .*)",
    re.DOTALL,
)
_MCP_DISPLAY_NAME = re.compile(r"(?P<tool>.+) \((?P<server>.+) MCP Server\)")
_ABSOLUTE_PATH = re.compile(r"/[^\s\"'\\:;|&<>]{1,300}")


class GeminiCli(Importer):
    name = "Gemini CLI"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._header: dict[str, Json] = {}
        self._main: _Messages = {}
        self._sub_agents: list[_Messages] = []
        # The messages of the agent that the next lines belong to.
        self._current: _Messages = {}

    def accepts(self, document: Json) -> bool:
        if not isinstance(document, dict):
            return False
        if document.keys() >= {"sessionId", "projectHash"}:
            return True
        has_seen_a_header = bool(self._header or self._sub_agents)
        is_message = document.keys() >= {"id", "type", "content"}
        # Such as {"$set": ...}.
        is_update = str(next(iter(document), "")).startswith("$")
        return has_seen_a_header and (is_message or is_update)

    def read(self, document: Json) -> Iterator[LoggedSession]:
        is_header = "projectHash" in document
        if is_header and document.get("kind") == "subagent":
            self._current = {}
            self._sub_agents.append(self._current)
        elif is_header and document["sessionId"] != self._header.get("sessionId"):
            if self._header:
                yield from self.finish()
                self._sub_agents = []
            self._header = document
            self._main = {}
            self._current = self._main
        for message in document.get("messages", [document]):
            if message.get("type") in ("user", "gemini"):
                self._current[message["id"]] = list(_parse_message(message))

    def companion_files(self) -> list[Path]:
        session_id = str(self._header.get("sessionId"))
        if not re.fullmatch(r"[\w-]+", session_id):
            return []
        return sorted(self.path.parent.glob(f"{session_id}/*.json*"))

    def finish(self) -> Iterator[LoggedSession]:
        session = LoggedSession("", _turns_of(self._main), profile="gemini-cli")
        for messages in self._sub_agents:
            for turn in _turns_of(messages):
                # A sub-agent ends its work with this call.
                if any(call.name == "complete_task" for call in turn.replies[-1].calls):
                    turn.is_cut_off = False
                session.sub_agents.append(SubAgent("", "", turn))
        session.folder = _find_folder(session, self._header.get("projectHash"))
        yield session


def _turns_of(messages: _Messages) -> list[LoggedTurn]:
    builder = TurnBuilder()
    for parts in messages.values():
        builder.end_reply()
        for part in parts:
            if isinstance(part, Item):
                builder.add([part])
            else:
                builder.current_reply().calls.append(part)
    return builder.finish()


def _parse_message(message: dict[str, Json]) -> Iterator[Item | LoggedCall]:
    content = message["content"]
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = [part["text"] for part in parts if "text" in part and not part.get("thought")]
    if message["type"] == "gemini":
        yield Item("assistant", "".join(texts))
        for call in message.get("toolCalls") or []:
            yield _parse_call(call)
        return
    typed_text = "".join(text for text in texts if not is_injected_context(text))
    if typed_text:
        yield Item("user", typed_text)


def _parse_call(logged: dict[str, Json]) -> LoggedCall:
    call = LoggedCall(str(logged["id"]), as_text(logged["name"]), as_text(logged.get("args") or {}))
    call.failed = logged.get("status") in ("error", "cancelled")
    mcp_name = _MCP_DISPLAY_NAME.fullmatch(logged.get("displayName") or "")
    if mcp_name:
        call.mcp = (mcp_name["server"], mcp_name["tool"])
    response = _find_response(logged.get("result") or [], call.id)
    if not response:
        return call
    call.result = as_text(first_value(response, "output", "error") or "")
    wrapped = _UNTRUSTED_CONTEXT.fullmatch(call.result)
    call.unwrapped_result = wrapped[1] if wrapped else call.result
    if call.name == "run_shell_command":
        shell_result = _SHELL_RESULT.fullmatch(call.unwrapped_result)
        if shell_result:
            call.unwrapped_result = shell_result["output"] or ""
            if "Exit Code" in shell_result["footer"]:
                call.failed = True
    return call


def _find_response(parts: list[Json], call_id: str) -> Json:
    for part in parts:
        function_response = part.get("functionResponse", {})
        if function_response.get("id") == call_id:
            return function_response["response"]
    return None


def _find_folder(session: LoggedSession, project_hash: Json) -> str | None:
    """Return the working folder, of which the file has only the hash, by trying the paths in the calls."""
    text = "\n".join(f"{call.args}\n{call.result}" for call in session.calls)
    folders: set[str] = set()
    for path in map(PurePosixPath, set(_ABSOLUTE_PATH.findall(text))):
        folders.update(str(folder) for folder in (path, *path.parents))
    for folder in folders:
        if hashlib.sha256(folder.encode(errors="replace")).hexdigest() == project_hash:
            return folder
    return None
