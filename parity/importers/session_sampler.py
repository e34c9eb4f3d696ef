"""Chooses which sessions become scenarios: one of each shape, up to a limit.

A session's shape is the order of its tool calls and how each reply ended, without any of the text.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice
from typing import TypeVar

from parity.importers.session import LoggedCall, LoggedReply, LoggedSession, LoggedTurn
from parity.importers.shell_commands import program_of

_T = TypeVar("_T")
# A label for each of the reply's calls, or one label for how it ended.
_ReplyShape = tuple[str, ...]
_TurnShape = tuple[_ReplyShape, ...]
# The turns of the main agent, and those of the sub-agents.
SessionShape = tuple[tuple[_TurnShape, ...], tuple[_TurnShape, ...]]


def shape_of(session: LoggedSession) -> SessionShape:
    main_turns = _collapse_repeats(_turn_shape(turn) for turn in session.turns)
    sub_agent_turns = {_turn_shape(sub_agent.turn) for sub_agent in session.sub_agents}
    return main_turns, tuple(sorted(sub_agent_turns))


def _turn_shape(turn: LoggedTurn) -> _TurnShape:
    replies = _collapse_repeats(_reply_shape(reply) for reply in turn.replies)
    if turn.is_cut_off:
        return (*replies, ("cut off",))
    return replies


def _reply_shape(reply: LoggedReply) -> _ReplyShape:
    if reply.status:
        return (f"status {reply.status}",)
    if reply.finish:
        return (f"finish {reply.finish}",)
    if reply.calls:
        return _collapse_repeats(sorted(_call_label(call) for call in reply.calls))
    return ("text",) if reply.text else ("nothing",)


def _call_label(call: LoggedCall) -> str:
    # The program counts too, since a coding agent does nearly everything with its shell tool.
    label = f"call {call.name} {program_of(call)}"
    return f"{label} failed" if call.failed else label


def _collapse_repeats(items: Iterable[_T]) -> tuple[_T, ...]:
    """Shorten each run of equal items to at most two."""
    collapsed: list[_T] = []
    for _, repeats in groupby(items):
        collapsed += islice(repeats, 2)
    return tuple(collapsed)


def _labels_in(shape: SessionShape) -> set[str]:
    main_turns, sub_agent_turns = shape
    labels: set[str] = set()
    for turn in main_turns + sub_agent_turns:
        for reply in turn:
            labels.update(reply)
    return labels


class SessionSampler:
    """Counts the sessions of each shape, and keeps the one with the fewest gaps as the shape's example."""

    def __init__(self, limit: int) -> None:
        self.counts: Counter[SessionShape] = Counter()
        self._limit = limit
        self._examples: dict[SessionShape, LoggedSession] = {}

    def add(self, session: LoggedSession) -> None:
        shape = shape_of(session)
        self.counts[shape] += 1
        if shape not in self._examples or len(session.gaps) < len(self._examples[shape].gaps):
            self._examples[shape] = session
        # Drop half of the examples now and then, so that memory does not grow with the sessions.
        # A dropped shape that turns out to be common gets a new example.
        half_capacity = 2 * self._limit + 50
        if len(self._examples) > 2 * half_capacity:
            self._examples = {kept: self._examples[kept] for kept in self._best_shapes(half_capacity)}

    def kept(self) -> list[tuple[LoggedSession, int]]:
        """Return each chosen session with the number of sessions of its shape, the commonest first."""
        shapes = self._commonest_first(self._best_shapes(self._limit))
        return [(self._examples[shape], self.counts[shape]) for shape in shapes]

    def _best_shapes(self, limit: int) -> list[SessionShape]:
        """Return up to `limit` shapes.

        Those with a tool, an error or an ending that no commoner shape has go first.
        """
        seen_labels: set[str] = set()
        novel: list[SessionShape] = []
        others: list[SessionShape] = []
        for shape in self._commonest_first(self._examples):
            labels = _labels_in(shape)
            if labels <= seen_labels:
                others.append(shape)
            else:
                novel.append(shape)
            seen_labels |= labels
        return (novel + others)[:limit]

    def _commonest_first(self, shapes: Iterable[SessionShape]) -> list[SessionShape]:
        return sorted(shapes, key=lambda shape: -self.counts[shape])
