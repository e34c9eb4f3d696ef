"""Two traces under comparison, and how their calls and turns line up."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.base.align import Pair, align
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.findings import Finding, Findings
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Ending, Message, Request, ToolCall, Trace
from parity.trace.placeholders import unnumbered

AT_ONCE, IN_TURN = "at the same time", "one after the other"


class TurnPair(NamedTuple):
    # Empty for the last turn.
    path: FindingPath
    ours: Ending
    theirs: Ending
    # The last answer that both had in the turn, which is what they took differently.
    served: str

    @property
    def ends_apart(self) -> bool:
        return self.ours.settle_phase != self.theirs.settle_phase

    @property
    def exits_apart(self) -> bool:
        """A function, or a turn over ACP, has no exit code."""
        codes = self.ours.exit_code, self.theirs.exit_code
        return codes[0] != codes[1] and None not in codes


class TracePair:
    def __init__(self, reference: Trace, candidate: Trace, findings: Findings) -> None:
        self.reference, self.candidate = self.traces = reference, candidate
        self.findings = findings

    @property
    def dialects(self) -> tuple[Json, ...]:
        return tuple((trace.request_params or {}).get("dialect") for trace in self.traces)

    @cached_property
    def calls(self) -> list[Pair]:
        ours, theirs = self.reference.tool_calls, self.candidate.tool_calls
        return [] if ours is None or theirs is None else _pair_calls(ours, theirs)

    @cached_property
    def turns(self) -> list[TurnPair]:
        earlier = zip(self.reference.earlier_turns or [], self.candidate.earlier_turns or [], strict=False)
        turns = [
            TurnPair(FindingPath.of("turns", n), a, b, self._served(n)) for n, (a, b) in enumerate(earlier)
        ]
        # Only the last turn's phase may be unknown: a trace from elsewhere has no others.
        is_known = all(trace.settle_phase is not None for trace in self.traces)
        a, b = (
            t.endings[-1].model_copy(update={} if is_known else {"settle_phase": None}) for t in self.traces
        )
        return [*turns, TurnPair(FindingPath.of(), a, b, self._served(len(self.reference.endings) - 1))]

    def ended_apart(self, facet: str) -> list[int]:
        """The turns for which a finding in `settle_phase` can stand in for one in `facet`."""
        reported = {finding.path for finding in self.findings.found if finding.facet == "settle_phase"}
        numbers = [*range(len(self.turns) - 1), len(self.reference.endings) - 1]
        return [
            number
            for number, turn in zip(numbers, self.turns, strict=True)
            if turn.path.below("settle_phase") in reported and self.findings.covers("settle_phase", facet)
        ]

    def note_lost_overlaps(self, facet: str, is_own: Callable[[str], bool]) -> None:
        ours, theirs = (trace.aside.overlaps for trace in self.traces)
        for names in filter(is_own, ours or []):
            if theirs is not None and names not in theirs:
                path, summary = FindingPath.of(facet, "concurrency"), f"how {names} were run"
                self.findings.add(facet, path, AT_ONCE, IN_TURN, summary, only_a_note=True)

    def _served(self, turn: int) -> str:
        served = ([str(r.served) for r in trace.requests or [] if r.turn == turn] for trace in self.traces)
        return ["", *min(served, key=len)][-1]


def out_of_order(pairs: list[Pair]) -> list[tuple[int, int]]:
    """Each item of the reference that has moved, with the candidate's item that stands in its place."""
    both = sorted((i, j) for i, j in pairs if i is not None and j is not None)
    return [(i, there) for (i, j), there in zip(both, sorted(j for _, j in both), strict=True) if j != there]


def message_of(finding: Finding, traces: Sequence[Trace]) -> Message | None:
    """Return the message that a finding at `requests[i].added[j]` is about."""
    parts = finding.path.parts
    if parts[0] != "requests" or parts[2:3] != ("added",) or len(parts) < 4:
        return None
    request = value_at(traces[finding.kind == "extra"].requests, parts[1:2])
    message = value_at(request.added, parts[3:4]) if isinstance(request, Request) else None
    return message if isinstance(message, Message) else None


def call_of(finding: Finding, traces: Sequence[Trace]) -> ToolCall | None:
    """Return the call that a finding is about, or the first of several."""
    index = finding.path.item("tool_calls")
    is_candidates = finding.kind == "extra" and len(finding.path.parts) == 2
    message = message_of(finding, traces)
    if message:
        index = message.call
        is_candidates = finding.kind == "extra"
    if isinstance(index, range):
        index = index.start
    call = value_at(traces[is_candidates].tool_calls, [index])
    return call if isinstance(call, ToolCall) else None


def describe(call: ToolCall) -> str:
    return f"{call.name} {call.args}"


def parsed_arguments(call: ToolCall) -> Json:
    try:
        return jsontext.loads(call.args)
    except ValueError:
        return call.args


def _pair_calls(reference: list[ToolCall], candidate: list[ToolCall]) -> list[Pair]:
    """In the reference's order. A call that only moved is still paired."""
    sides = reference, candidate
    left, right = ([(call.name, unnumbered(call.args)) for call in side] for side in sides)
    if left == right:
        return [(index, index) for index in range(len(left))]
    told = [
        [(call.name, unnumbered(call.args), unnumbered(call.result or "")) for call in side] for side in sides
    ]
    pairs = align((told[0], told[1]), (left, right))
    unpaired: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for i, j in pairs:
        if i is None and j is not None:
            unpaired[right[j]].append(j)
    moved = {
        i: unpaired[left[i]].popleft() for i, j in pairs if j is None and i is not None and unpaired[left[i]]
    }
    taken = set(moved.values())
    result: list[Pair] = []
    # What is left between two matches is paired by tool, then by place.
    for is_gap, group in groupby(pairs, key=lambda pair: None in pair):
        if not is_gap:
            result += group
            continue
        gap = list(group)
        mine = [i for i, _ in gap if i is not None and i not in moved]
        theirs = [j for _, j in gap if j is not None and j not in taken]
        names = [reference[i].name for i in mine], [candidate[j].name for j in theirs]
        for a, b in align(names, ([0] * len(mine), [0] * len(theirs))):
            result.append((None if a is None else mine[a], None if b is None else theirs[b]))
        result += [(i, moved[i]) for i, _ in gap if i is not None and i in moved]
    return result


def message_text(message: Message, calls: list[ToolCall]) -> str:
    if message.text is not None or message.call is None:
        return message.text or ""
    call = calls[message.call]
    return describe(call) if message.role == "call" else call.result or ""
