"""Comparing two lists of what agents showed their ACP client: permission requests, or tool calls."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.align import Pair
from parity.compare.facets.shared.facet import Facet, Place
from parity.compare.facets.shared.fields import ABSENT, Field, differing_fields
from parity.compare.facets.shared.findings import Finding, Role
from parity.compare.facets.shared.pair import TracePair, out_of_order
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered

# What makes two entries the same call, from sure to likely. None stands for the whole entry.
_LIKENESSES = (
    None,
    ("turn", "title", "input", "locations", "content"),
    ("turn", "title", "locations"),
    ("turn", "kind", "input", "locations", "content"),
    ("turn", "title"),
    ("turn", "kind", "locations"),
    ("turn", "kind"),
    ("turn",),
)
# Lists that are read as one value.
_WHOLE = ("statuses", "options")
# Facets whose findings an entry can repeat, as when it shows the result that the model was told.
_SOURCES = ("files", "tool_calls", "tool_results", "permissions")


class AcpFacet(Facet):
    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """ACP names no tool, so the kind of the call, which is the finding's context, stands for it."""
        return replace(super().place(finding, traces), tool=finding.context or None)


class AcpEntries:
    """Side 0 is the reference."""

    def __init__(self, facet: Facet, pair: TracePair) -> None:
        self.facet, self.findings, self._path, self._calls = facet.name, pair.findings, facet.path, pair.calls
        self._sides: list[list[Json]] = [getattr(trace, self.facet) or [] for trace in pair.traces]
        self._pairs = _pair(*self._sides)
        apart = pair.ended_apart(self.facet)
        # For each side, the turns that it is already reported not to have finished.
        self._cut_short = [
            [n for n, end in enumerate(trace.endings) if n in apart and end.settle_phase != "completed"]
            for trace in pair.traces
        ]
        self._reported = {
            jsontext.canonical([finding.reference, finding.candidate])
            for finding in self.findings.found
            if finding.facet in _SOURCES
            and finding.level == self.findings.levels[finding.facet]
            and self.findings.covers(finding.facet, self.facet)
        }

    def compare(self, did: str) -> None:
        """`did` says what it is to have an entry."""
        for i, j in self._pairs:
            if i is not None and j is not None:
                self._compare_pair(self._path.below(i), self._sides[0][i], self._sides[1][j])
        self._report_unpaired(0, [i for i, j in self._pairs if i is not None and j is None], did)
        self._report_unpaired(1, [j for i, j in self._pairs if i is None and j is not None], did)

    def _compare_pair(self, path: FindingPath, ours: Json, theirs: Json) -> None:
        if self.findings.same(ours, theirs):
            return
        differing = [field for field in _fields(ours, theirs) if not self.findings.same(*field[1:])]
        unfinished = self._was_cut_short(0, ours) or self._was_cut_short(1, theirs)
        # No field differs where the two only disagree on which ids are the same.
        for location, left, right in differing or [((), ours, theirs)]:
            values = [None if value is ABSENT else value for value in (left, right)]
            if unfinished and location[:1] in (("statuses",), ("content",)):
                continue
            if jsontext.canonical(values) not in self._reported:
                context = str(_field(ours, "kind"))
                self.findings.add(self.facet, path.below(*location), left, right, context=context)

    def _was_cut_short(self, side: int, entry: Json) -> bool:
        statuses = _field(entry, "statuses")
        is_open = isinstance(statuses, list) and statuses[-1:] in (["pending"], ["in_progress"])
        return is_open and _field(entry, "turn") in self._cut_short[side]

    def _report_unpaired(self, side: int, indexes: list[int], did: str) -> None:
        entries, role = self._sides[side], list(Role)[side]
        indexes = [at for at in indexes if _field(entries[at], "turn") not in self._cut_short[1 - side]]
        lone_calls = sum(pair[1 - side] is None for pair in self._calls)
        if len(indexes) <= lone_calls and self.findings.covers("tool_calls", self.facet):
            return
        for at in indexes:
            summary, kind = f"only the {role} {did}", str(_field(entries[at], "kind"))
            self.findings.add_lone(self.facet, self._path.below(at), role, entries[at], summary, kind)

    def compare_order(self) -> None:
        moved = out_of_order(self._pairs)
        restated = self.findings.covers("tool_calls", self.facet) and any(
            (finding.facet, finding.kind) == ("tool_calls", "order") for finding in self.findings.found
        )
        if moved and not restated:
            ours, theirs = ([_field(self._sides[n][pair[n]], "title") for pair in moved] for n in (0, 1))
            summary = "the same requests in another order"
            self.findings.add(self.facet, self._path.below(moved[0][0]), ours, theirs, summary, kind="order")


def _pair(reference: list[Json], candidate: list[Json]) -> list[Pair]:
    """In the reference's order. Place counts only among equals, since tool calls are stored by title."""
    partners: dict[int, int] = {}
    for names in _LIKENESSES:
        free: defaultdict[str, deque[int]] = defaultdict(deque)
        for j in sorted(set(range(len(candidate))) - set(partners.values())):
            free[_likeness(candidate[j], names)].append(j)
        for i, entry in enumerate(reference):
            if i not in partners and (alike := free[_likeness(entry, names)]):
                partners[i] = alike.popleft()
    extra = sorted(set(range(len(candidate))) - set(partners.values()))
    return [*((i, partners.get(i)) for i in range(len(reference))), *((None, j) for j in extra)]


def _likeness(entry: Json, names: tuple[str, ...] | None) -> str:
    return unnumbered(jsontext.canonical([_field(entry, name) for name in names] if names else entry))


def _field(entry: Json, name: str) -> Json:
    """A trace from elsewhere may hold any JSON value as an entry."""
    return entry.get(name) if isinstance(entry, dict) else None


def _fields(ours: Json, theirs: Json) -> list[Field]:
    fields: dict[object, Field] = {}
    for location, left, right in differing_fields(ours, theirs):
        if len(location) > 1 and (name := location[0]) in _WHOLE:
            location, left, right = (name,), ours[name], theirs[name]
        fields[location] = location, left, right
    return list(fields.values())
