"""The ways through the code that one run took, as its tracers saw them. No source is read for that."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from parity.coverage.counts import count_steps
from parity.run.process.tracers.hits import Hits, NodeScript


class Branch(NamedTuple):
    """A stretch of a file that ran: a line, or in a script of Node's all from one offset to another."""

    path: str
    start: int
    end: int
    # For a jump, the line that came next.
    target: int = 0


def branches_of(hits: Hits) -> Iterator[Branch]:
    """A run that gets to a statement which no other did has a branch which no other has."""
    for path, file in hits.python.items():
        yield from (Branch(path, line, line) for line in file.lines)
        yield from (Branch(path, line, line, target) for line, target in file.arcs)
    for path, lines in hits.lcov.items():
        yield from (Branch(path, line, line) for line, has_run in lines.items() if has_run)
    for script in hits.node:
        yield from _stretches(script)


def _stretches(script: NodeScript) -> Iterator[Branch]:
    offsets, counts = count_steps(array("d", script.ranges).tobytes())
    start = None
    for offset, count in zip(offsets, counts, strict=True):
        if count and start is None:
            start = offset
        elif not count and start is not None:
            yield Branch(script.path, int(start), int(offset))
            start = None
