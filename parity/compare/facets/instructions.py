"""The system prompt, and the context that an agent puts around the user's prompt."""

from collections.abc import Hashable, Iterator, Sequence

from rapidfuzz import fuzz

from parity.base import Json
from parity.base.align import Keys, align
from parity.compare.facets.shared import ABSENT, Finding, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.fields import differing_fields
from parity.compare.facets.shared.pairing import by_position
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.settings import Change, SettingsFacet
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered
from parity.trace.reply_labels import LOGGED

# What an instruction has where the layout of its request says nothing else.
_PLAIN: dict[str, Json] = {"role": "system", "place": "at the start", "extra": {}}
_SUMMARIES = {"role": "the role under which it is sent", "place": "where it stands in the conversation"}
# Two texts are versions of each other if this percentage of their starts is alike.
_LEAST_LIKENESS = 50
_COMPARED_START = 2000
_MAX_PAIRS = 400


class InstructionsFacet(SettingsFacet):
    def as_sent(self, value: Json, trace: Trace, request: int, pair: TracePair) -> Json:
        """Return each instruction in the order in which it was sent, as its `text` and how it was sent."""
        layout = _layout_in(trace, request) or [{"index": index} for index in range(len(value))]
        # A trace from another source does not say how its instructions were sent.
        has_details = all(each.requests and each.requests[0].served != LOGGED for each in pair.traces)
        instructions = []
        for entry in layout:
            details = dict(entry)
            index = details.pop("index", None)
            # A mask may have made two texts equal, which are then dropped together.
            if isinstance(index, int) and 0 <= index < len(value):
                instructions.append(_PLAIN | (details if has_details else {}) | {"text": str(value[index])})
        return instructions

    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        our_keys = [unnumbered(each["text"]) for each in reference]
        their_keys = [unnumbered(each["text"]) for each in candidate]
        roles = ([each["role"] for each in reference], [each["role"] for each in candidate])
        passes = [(our_keys, their_keys), _by_likeness(our_keys, their_keys), roles]
        for i, j in align(*passes, by_position(reference, candidate)):
            index = j if i is None else i
            assert index is not None
            ours = ABSENT if i is None else reference[i]["text"]
            theirs = ABSENT if j is None else candidate[j]["text"]
            yield Change((index,), ours, theirs)
            if i is not None and j is not None:
                yield from _detail_changes(index, reference[i], candidate[j], pair)

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """Return the place without the number of the text, which shifts with the others."""
        keys = [part for part in self.below_request(finding) if isinstance(part, str)]
        return Place(key=key_of(keys))

    def mask_key(self, finding: Finding) -> str:
        return ""


def _by_likeness(ours: list[str], theirs: list[str]) -> Keys:
    """Return a stage for `align` that pairs each two texts of which each is the most like the other."""
    our_keys: list[Hashable] = [("ours", i) for i in range(len(ours))]
    their_keys: list[Hashable] = [("theirs", j) for j in range(len(theirs))]
    if not ours or not theirs or len(ours) * len(theirs) > _MAX_PAIRS:
        return our_keys, their_keys
    scores = [[fuzz.ratio(old[:_COMPARED_START], new[:_COMPARED_START]) for new in theirs] for old in ours]
    for i, row in enumerate(scores):
        best = max(row)
        j = row.index(best)
        if best >= _LEAST_LIKENESS and best == max(other[j] for other in scores):
            their_keys[j] = our_keys[i]
    return our_keys, their_keys


def _layout_in(trace: Trace, request: int) -> list[dict[str, Json]]:
    """Return the layout that holds in a request, which is the last one stated up to there."""
    for earlier in reversed((trace.requests or [])[: request + 1]):
        if earlier.instruction_layout is not None:
            return earlier.instruction_layout
    return []


def _detail_changes(
    index: int, ours: dict[str, Json], theirs: dict[str, Json], pair: TracePair
) -> Iterator[Change]:
    for location, old, new in differing_fields(ours | {"text": ""}, theirs | {"text": ""}):
        # A place counts messages, so it shifts with any message that only one side has.
        if location == ("place",) and pair.findings.has_failure_in("requests", "tool_calls", "tool_results"):
            continue
        yield Change((index, *location), old, new, _SUMMARIES.get(str(location[0]), ""))
