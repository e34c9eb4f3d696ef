"""What an example has shown: the branches that its runs took, and the outcomes on which they ended.

A set of signals is a number with a byte for each, since thousands of such sets are kept and compared.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from parity.coverage.branches import Branch, branches_of
from parity.fuzz.attempts import Attempt
from parity.trace.model import Trace

Signals = int


class _Called(NamedTuple):
    """A tool of the reference's that was called, and gave no error."""

    tool: str


class SignalTable:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        # By a test, the branches that pass it, and how many signals it has been put to.
        self._passing: dict[Callable[[Branch], bool], tuple[Signals, int]] = {}
        self.all_branches: Signals = 0
        self.all_tools: Signals = 0

    def of(self, attempt: Attempt) -> Signals:
        runs = attempt.runs
        branches = self._set_of(branch for run in runs if run.hits for branch in branches_of(run.hits))
        tools = self._set_of(
            _Called(call.name) for call in runs[0].trace.tool_calls or [] if not call.is_error
        )
        self.all_branches |= branches
        self.all_tools |= tools
        # Each is a pair of the two agents' outcomes, which needs no tracer.
        outcomes = self._set_of(zip(*(_outcomes(run.trace) for run in runs), strict=False))
        return branches | tools | outcomes

    def branches_where(self, test: Callable[[Branch], bool]) -> Signals:
        passing, tested = self._passing.get(test, (0, 0))
        if tested < len(self._numbers):
            new = list(self._numbers)[tested:]
            passing |= self._set_of(each for each in new if type(each) is Branch and test(each))
            self._passing[test] = passing, len(self._numbers)
        return passing

    def _set_of(self, signals: Iterable[Hashable]) -> Signals:
        numbers = [self._numbers.setdefault(signal, len(self._numbers)) for signal in signals]
        flags = bytearray(len(self._numbers))
        for number in numbers:
            flags[number] = 1
        return int.from_bytes(flags, "little")


def _outcomes(trace: Trace) -> Iterator[Hashable]:
    """Yield roughly how each turn ended, and what the agent did after each reply."""
    for ending in trace.endings:
        yield ending.settle_phase, ending.exit_code, bool(ending.final_text)
    yield tuple(sorted(trace.provider_refuses or {}))
    served = None
    for request in trace.requests or []:
        added = frozenset((message.role, message.flaw) for message in request.added)
        yield served, added, bool(request.dropped), request.waited
        served = request.served
    for call in trace.tool_calls or []:
        # Later words are mostly the arguments over again.
        yield call.name, call.is_error, *(call.result or "")[:40].split()[:1]
