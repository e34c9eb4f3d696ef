"""A real session, in the one form that every importer gives."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from parity.base import Json
from parity.base.documents import parsed_if_json
from parity.model.conversation import Item

# What coding agents send in the user's name.
_CONTEXT = re.compile(
    r"\s*(<(environment_context|session_context|user_instructions|system-reminder|turn_aborted|skill"
    r"|(local-)?command-\w+|ide_\w+|bash-\w+|user_shell_command|(task-|subagent_)notification)>"
    r"|# AGENTS\.md instructions|\[Request interrupted)"
)
COMPACTED = "Its history was compacted, which a replay will not do at the same place."
_MCP_NAME = re.compile(r"mcp__(.+?)(?:__|\.)(.+)")


@dataclass(slots=True)
class LoggedCall:
    id: str
    name: str
    # JSON text, or whatever else the model typed.
    args: str
    # As the model was shown it. None if it never was.
    result: str | None = None
    # What the tool itself gave, where the agent wraps that.
    output: str | None = None
    failed: bool = False
    # The MCP server and its own name for the tool, where the log says so.
    mcp: tuple[str, str] | None = None

    @property
    def arguments(self) -> dict[str, Json]:
        return value if isinstance(value := parsed_if_json(self.args), dict) else {}

    @property
    def gave(self) -> str | None:
        return self.result if self.output is None else self.output


@dataclass(slots=True)
class LoggedReply:
    text: str = ""
    calls: list[LoggedCall] = field(default_factory=list)
    # Of an error in place of a reply.
    status: int | None = None


@dataclass(slots=True)
class LoggedTurn:
    prompt: str
    replies: list[LoggedReply] = field(default_factory=list)
    # The log ends while the agent is still at work.
    is_open: bool = False


@dataclass(slots=True)
class SubAgent:
    name: str
    system: str
    turn: LoggedTurn


@dataclass(slots=True)
class LoggedSession:
    # The file's name, and the line where that tells it from others.
    source: str
    turns: list[LoggedTurn]
    sub_agents: list[SubAgent] = field(default_factory=list)
    system: str = ""
    # Where the agent worked, and the profile that knows its tools.
    folder: str | None = None
    profile: str | None = None
    # What the log does not tell, or a scenario cannot say.
    gaps: list[str] = field(default_factory=list)
    # Short, and the same in every import of it.
    digest: str = ""

    @property
    def all_turns(self) -> list[LoggedTurn]:
        return [*self.turns, *(each.turn for each in self.sub_agents)]

    @property
    def calls(self) -> Iterator[LoggedCall]:
        return (call for turn in self.all_turns for reply in turn.replies for call in reply.calls)


def is_context(text: str) -> bool:
    return bool(_CONTEXT.match(text))


def status_in(error: str) -> int:
    return int(found[0]) if (found := re.search(r"\b[45]\d\d\b", error)) else 500


class Dialogue:
    """Builds turns from messages, in the order in which they were logged."""

    def __init__(self) -> None:
        self._turns: list[LoggedTurn] = []
        self._reply: LoggedReply | None = None
        self.calls: dict[str, LoggedCall] = {}

    @property
    def turns(self) -> list[LoggedTurn]:
        """A prompt that the model never answered is none."""
        return [turn for turn in self._turns if turn.replies]

    @property
    def latest(self) -> LoggedTurn | None:
        return self._turns[-1] if self._turns else None

    def finished(self) -> list[LoggedTurn]:
        """For an agent that always has the last word, so that a turn which ends on a call was cut off."""
        for turn in (turns := self.turns):
            turn.is_open = bool(turn.replies[-1].calls)
        return turns

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            if item.kind == "user" and not is_context(item.text):
                self._turns.append(LoggedTurn(item.text))
                self.end_reply()
            elif item.kind == "result":
                self.note_result(item)
                self.end_reply()
            elif item.kind == "assistant":
                reply = self.reply()
                reply.text += "\n\n" * bool(reply.text and item.text) + item.text
            elif item.kind == "call":
                mcp = _MCP_NAME.fullmatch(item.name)
                call = LoggedCall(item.call_id, item.name, item.text, mcp=(mcp[1], mcp[2]) if mcp else None)
                self.calls[item.call_id] = call
                self.reply().calls.append(call)

    def note_result(self, item: Item) -> LoggedCall | None:
        """With no id it belongs to the first call that has none yet."""
        replies = self.latest.replies[-1:] if self.latest else []
        waiting = (call for reply in replies for call in reply.calls if call.result is None)
        if call := self.calls.get(item.call_id) if item.call_id else next(waiting, None):
            call.result, call.failed = item.text, call.failed or bool(item.is_error)
        return call

    def reply(self) -> LoggedReply:
        """The one that is under way. Ahead of any prompt it belongs to no turn."""
        if self._reply is None:
            self._reply = LoggedReply()
            if self._turns:
                self._turns[-1].replies.append(self._reply)
        return self._reply

    def end_reply(self) -> None:
        self._reply = None

    def fail(self, words: str) -> None:
        self.end_reply()
        self.reply().status = status_in(words)
        self.end_reply()
