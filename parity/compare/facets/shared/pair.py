"""Two traces under comparison, and how their tool calls and turns line up."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.base.align import Pair, align
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.findings import Finding, Findings
from parity.compare.facets.shared.pairing import by_position
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Ending, Message, Request, ToolCall, Trace
from parity.trace.placeholders import unnumbered

# The values of a finding on concurrency.
CONCURRENT = "at the same time"
SEQUENTIAL = "one after the other"


class TurnPair(NamedTuple):
    """How one turn ended on each side."""

    # Empty for the last turn.
    path: FindingPath
    ours: Ending
    theirs: Ending
    # The last reply that both sides got in the turn. If they end differently, they reacted to this.
    served: str

    @property
    def phases_differ(self) -> bool:
        return self.ours.settle_phase != self.theirs.settle_phase

    @property
    def exit_codes_differ(self) -> bool:
        """Whether both sides have an exit code, and they differ. A function or an ACP turn has none."""
        if self.ours.exit_code is None or self.theirs.exit_code is None:
            return False
        return self.ours.exit_code != self.theirs.exit_code


class TracePair:
    """The reference's trace and the candidate's, with the findings of their comparison so far."""

    def __init__(self, reference: Trace, candidate: Trace, findings: Findings) -> None:
        self.reference = reference
        self.candidate = candidate
        self.traces = (reference, candidate)
        self.findings = findings

    @property
    def dialects(self) -> tuple[Json, Json]:
        return dialect_of(self.reference), dialect_of(self.candidate)

    @cached_property
    def calls(self) -> list[Pair]:
        """The indexes of the two sides' tool calls, paired."""
        if self.reference.tool_calls is None or self.candidate.tool_calls is None:
            return []
        return _pair_calls(self.reference.tool_calls, self.candidate.tool_calls)

    @cached_property
    def turns(self) -> list[TurnPair]:
        """The earlier turns that both sides have, and then the last turn of each."""
        turns = []
        earlier = zip(self.reference.earlier_turns or [], self.candidate.earlier_turns or [], strict=False)
        for number, (ours, theirs) in enumerate(earlier):
            turns.append(TurnPair(FindingPath.of("turns", number), ours, theirs, self._last_served(number)))

        our_last = self.reference.endings[-1]
        their_last = self.candidate.endings[-1]
        # Only the last turn's phase may be unknown: a trace from another source has no earlier turns.
        if our_last.settle_phase is None or their_last.settle_phase is None:
            our_last = our_last.model_copy(update={"settle_phase": None})
            their_last = their_last.model_copy(update={"settle_phase": None})
        served = self._last_served(len(self.reference.endings) - 1)
        turns.append(TurnPair(FindingPath.of(), our_last, their_last, served))
        return turns

    def turns_explained_by_phase(self, facet: str) -> list[int]:
        """Return the turns in which a finding in `settle_phase` stands in for any finding in `facet`."""
        if not self.findings.can_stand_in("settle_phase", facet):
            return []
        reported = {finding.path for finding in self.findings.found if finding.facet == "settle_phase"}
        last_turn = len(self.reference.endings) - 1
        numbers = [*range(len(self.turns) - 1), last_turn]
        return [
            number
            for number, turn in zip(numbers, self.turns, strict=True)
            if turn.path.below("settle_phase") in reported
        ]

    def note_lost_concurrency(self, facet: str, belongs_to_facet: Callable[[str], bool]) -> None:
        """Add a note for each overlap in time that the reference had and the candidate lacks."""
        theirs = self.candidate.aside.overlaps
        if theirs is None:
            return
        for names in self.reference.aside.overlaps or []:
            if belongs_to_facet(names) and names not in theirs:
                path = FindingPath.of(facet, "concurrency")
                summary = f"how {names} were run"
                self.findings.add(facet, path, CONCURRENT, SEQUENTIAL, summary, allowed=Allowed.CONCURRENCY)

    def _last_served(self, turn: int) -> str:
        """Return the last reply of a turn on the side that got fewer, or "" if that side got none."""
        ours = _served_in_turn(self.reference, turn)
        theirs = _served_in_turn(self.candidate, turn)
        shorter = min(ours, theirs, key=len)
        return shorter[-1] if shorter else ""


def _served_in_turn(trace: Trace, turn: int) -> list[str]:
    return [str(request.served) for request in trace.requests or [] if request.turn == turn]


def dialect_of(trace: Trace) -> Json:
    return (trace.request_params or {}).get("dialect")


def message_of(finding: Finding, traces: Sequence[Trace]) -> Message | None:
    """Return the message that a finding at `requests[i].added[j]` is about."""
    parts = finding.path.parts
    if len(parts) < 4 or parts[0] != "requests" or parts[2] != "added":
        return None
    trace = traces[1] if finding.kind == "extra" else traces[0]
    request = value_at(trace.requests, [parts[1]])
    if not isinstance(request, Request):
        return None
    message = value_at(request.added, [parts[3]])
    return message if isinstance(message, Message) else None


def call_of(finding: Finding, traces: Sequence[Trace]) -> ToolCall | None:
    """Return the call that a finding is about, or the first of several."""
    index = finding.path.item("tool_calls")
    is_in_candidate = finding.kind == "extra" and len(finding.path.parts) == 2
    message = message_of(finding, traces)
    if message:
        index = message.call
        is_in_candidate = finding.kind == "extra"
    if isinstance(index, range):
        index = index.start
    trace = traces[1] if is_in_candidate else traces[0]
    call = value_at(trace.tool_calls, [index])
    return call if isinstance(call, ToolCall) else None


def describe_call(call: ToolCall) -> str:
    return f"{call.name} {call.args}"


def parsed_arguments(call: ToolCall) -> Json:
    """Return a call's arguments as a JSON value, or as their text if they are not JSON."""
    try:
        return jsontext.loads(call.args)
    except ValueError:
        return call.args


def message_text(message: Message, calls: list[ToolCall]) -> str:
    """Return what a message says. A call or a result usually has its text in `calls`."""
    if message.text is not None or message.call is None:
        return message.text or ""
    call = calls[message.call]
    if message.role == "call":
        return describe_call(call)
    return call.result or ""


def _pair_calls(reference: list[ToolCall], candidate: list[ToolCall]) -> list[Pair]:
    """Pair two lists of calls, in the reference's order. A call that only moved is still paired."""
    our_keys = [(call.name, unnumbered(call.args)) for call in reference]
    their_keys = [(call.name, unnumbered(call.args)) for call in candidate]
    if our_keys == their_keys:
        return [(index, index) for index in range(len(our_keys))]

    with_results = (list(map(_key_with_result, reference)), list(map(_key_with_result, candidate)))
    pairs = align(with_results, (our_keys, their_keys))
    moved = _moved_calls(pairs, our_keys, their_keys)
    moved_to = set(moved.values())

    result: list[Pair] = []
    for is_gap, group in groupby(pairs, key=lambda pair: None in pair):
        if not is_gap:
            result += group
            continue
        # The calls that are left between two matches are paired by tool, and then by position.
        gap = list(group)
        ours = [i for i, _ in gap if i is not None and i not in moved]
        theirs = [j for _, j in gap if j is not None and j not in moved_to]
        names = ([reference[i].name for i in ours], [candidate[j].name for j in theirs])
        for m, n in align(names, by_position(ours, theirs)):
            our_index = None if m is None else ours[m]
            their_index = None if n is None else theirs[n]
            result.append((our_index, their_index))
        result += [(i, moved[i]) for i, _ in gap if i is not None and i in moved]
    return result


def _key_with_result(call: ToolCall) -> Hashable:
    return call.name, unnumbered(call.args), unnumbered(call.result or "")


def _moved_calls(
    pairs: list[Pair], our_keys: Sequence[Hashable], their_keys: Sequence[Hashable]
) -> dict[int, int]:
    """Return the candidate's index for each unpaired call of the reference that it made elsewhere."""
    unpaired: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for i, j in pairs:
        if i is None and j is not None:
            unpaired[their_keys[j]].append(j)
    moved = {}
    for i, j in pairs:
        if j is None and i is not None and unpaired[our_keys[i]]:
            moved[i] = unpaired[our_keys[i]].popleft()
    return moved
