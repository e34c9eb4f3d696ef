"""Keeping one session of each shape, and of too many shapes those that say most."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice
from typing import TypeVar

from parity.importers.commands import program_of
from parity.importers.session import LoggedCall, LoggedReply, LoggedSession, LoggedTurn

_T = TypeVar("_T")
# The shape of a reply is its tools, or how it ends. That of a turn is those of its replies.
_Outline = tuple[tuple[str, ...], ...]
SessionShape = tuple[tuple[_Outline, ...], tuple[_Outline, ...]]


def shape_of(session: LoggedSession) -> SessionShape:
    helpers = sorted({_outline(each.turn) for each in session.sub_agents})
    return _at_most_twice(map(_outline, session.turns)), tuple(helpers)


def _outline(turn: LoggedTurn) -> _Outline:
    replies = _at_most_twice(map(_deeds, turn.replies))
    return (*replies, ("cut off",)) if turn.is_open else replies


def _deeds(reply: LoggedReply) -> tuple[str, ...]:
    if reply.status or not reply.calls:
        return (f"status {reply.status}" if reply.status else "text" if reply.text else "nothing",)
    return _at_most_twice(sorted(map(_deed, reply.calls)))


def _at_most_twice(done: Iterable[_T]) -> tuple[_T, ...]:
    """What is done several times in a row counts as done twice."""
    return tuple(each for _, alike in groupby(done) for each in islice(alike, 2))


def _deed(call: LoggedCall) -> str:
    """A coding agent does nearly everything with one tool."""
    return f"call {call.name} {program_of(call)}{' failed' if call.failed else ''}"


class Sample:
    def __init__(self, limit: int) -> None:
        self.counts: Counter[SessionShape] = Counter()
        self._limit = limit
        self._examples: dict[SessionShape, LoggedSession] = {}

    def add(self, session: LoggedSession) -> None:
        self.counts[shape := shape_of(session)] += 1
        if shape not in self._examples or len(session.gaps) < len(self._examples[shape].gaps):
            self._examples[shape] = session
        # So that memory does not grow with the sessions. A shape that turns out to be common comes again.
        if len(self._examples) > 4 * self._limit + 100:
            self._examples = {each: self._examples[each] for each in self._best(2 * self._limit + 50)}

    def kept(self) -> list[tuple[LoggedSession, int]]:
        """Each with the number of sessions that it stands for, the commonest first."""
        shapes = sorted(self._best(self._limit), key=lambda shape: -self.counts[shape])
        return [(self._examples[shape], self.counts[shape]) for shape in shapes]

    def _best(self, most: int) -> list[SessionShape]:
        """First those that show a tool, an error or an ending that no commoner one does."""
        seen: set[str] = set()
        new, others = list[SessionShape](), list[SessionShape]()
        for shape in sorted(self._examples, key=lambda shape: -self.counts[shape]):
            deeds = {deed for turns in shape for turn in turns for reply in turn for deed in reply}
            kind = others if deeds <= seen else new
            kind.append(shape)
            seen |= deeds
        return [*new, *others][:most]
