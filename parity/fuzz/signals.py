"""What an example has shown: the branches that its runs took, and the outcomes on which they ended.

A set of signals is a number with a byte for each, since thousands of such sets are kept and compared.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator

from parity.coverage.branches import Branch, branches_of
from parity.fuzz.attempts import Attempt
from parity.trace.model import Trace

Signals = int


class SignalTable:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        # Which of the signals are branches in changed code, and how many have been asked about.
        self._in_change: Signals = 0
        self._classified = 0

    def branches(self, attempt: Attempt) -> Signals:
        return self._set_of(branch for run in attempt.runs if run.hits for branch in branches_of(run.hits))

    def outcomes(self, attempt: Attempt) -> Signals:
        """Each is a pair of the two agents' outcomes, which needs no tracer."""
        sides = [_outcomes(run.trace) for run in attempt.runs]
        return self._set_of(zip(*sides, strict=False))

    def in_change(self, is_in_change: Callable[[Branch], bool]) -> Signals:
        if self._classified < len(self._numbers):
            new = list(self._numbers)[self._classified :]
            self._classified = len(self._numbers)
            self._in_change |= self._set_of(
                each for each in new if type(each) is Branch and is_in_change(each)
            )
        return self._in_change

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
