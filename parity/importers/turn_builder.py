"""Groups a flat list of logged messages into turns, replies and calls."""

import re
from collections.abc import Iterable

from parity.importers.session import LoggedCall, LoggedReply, LoggedTurn, http_status_in
from parity.model.conversation import Item

_INJECTED_CONTEXT = re.compile(
    r"\s*(<(environment_context|session_context|user_instructions|system-reminder|turn_aborted|skill"
    r"|(local-)?command-\w+|ide_\w+|bash-\w+|user_shell_command|(task-|subagent_)notification)>"
    r"|# AGENTS\.md instructions|\[Request interrupted)"
)
_MCP_TOOL_NAME = re.compile(r"mcp__(.+?)(?:__|\.)(.+)")


def is_injected_context(text: str) -> bool:
    """Return whether a user message was written by a coding agent, and not typed by the user."""
    return bool(_INJECTED_CONTEXT.match(text))


class TurnBuilder:
    """Builds turns from messages, which must be added in the order in which they were logged."""

    def __init__(self) -> None:
        self._turns: list[LoggedTurn] = []
        self._reply: LoggedReply | None = None
        self.calls_by_id: dict[str, LoggedCall] = {}

    @property
    def answered_turns(self) -> list[LoggedTurn]:
        return [turn for turn in self._turns if turn.replies]

    @property
    def latest_turn(self) -> LoggedTurn | None:
        return self._turns[-1] if self._turns else None

    def finish(self) -> list[LoggedTurn]:
        """Return the answered turns, and mark those that end on a tool call as cut off.

        This is right only for an agent that asks the model again after every call.
        """
        turns = self.answered_turns
        for turn in turns:
            turn.is_cut_off = bool(turn.replies[-1].calls)
        return turns

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            if item.kind == "user" and not is_injected_context(item.text):
                self._turns.append(LoggedTurn(item.text))
                self.end_reply()
            elif item.kind == "result":
                self.add_result(item)
                self.end_reply()
            elif item.kind == "assistant":
                self._add_text(item.text)
            elif item.kind == "call":
                self._add_call(item)

    def add_result(self, item: Item) -> LoggedCall | None:
        """Attach a tool result to its call, and return that call.

        A result with no id belongs to the first call of the latest reply that has no result yet.
        """
        call = self.calls_by_id.get(item.call_id) if item.call_id else self._first_call_without_result()
        if call:
            call.result = item.text
            if item.is_error:
                call.failed = True
        return call

    def add_error(self, message: str) -> None:
        """Add an error of the provider as a reply of its own."""
        self.end_reply()
        self.current_reply().status = http_status_in(message)
        self.end_reply()

    def current_reply(self) -> LoggedReply:
        """Return the reply under way, or start one. A reply before the first prompt joins no turn."""
        if self._reply is None:
            self._reply = LoggedReply()
            if self._turns:
                self._turns[-1].replies.append(self._reply)
        return self._reply

    def end_reply(self) -> None:
        self._reply = None

    def _add_text(self, text: str) -> None:
        reply = self.current_reply()
        if reply.text and text:
            reply.text += "\n\n"
        reply.text += text

    def _add_call(self, item: Item) -> None:
        call = LoggedCall(item.call_id, item.name, item.text)
        mcp_name = _MCP_TOOL_NAME.fullmatch(item.name)
        if mcp_name:
            call.mcp = (mcp_name[1], mcp_name[2])
        self.calls_by_id[item.call_id] = call
        self.current_reply().calls.append(call)

    def _first_call_without_result(self) -> LoggedCall | None:
        turn = self.latest_turn
        if turn is None or not turn.replies:
            return None
        for call in turn.replies[-1].calls:
            if call.result is None:
                return call
        return None
