"""Comparing two lists of what agents showed their ACP client: permission requests, or tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from parity.base import Json, jsontext
from parity.base.align import Pair
from parity.base.yamltext import Location
from parity.compare.facets.shared.facet import Facet, Place
from parity.compare.facets.shared.fields import ABSENT, Field, differing_fields
from parity.compare.facets.shared.findings import Finding, Role
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.pairing import matched, out_of_order, pair_in_any_order
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered

# The fields that make two entries the same call, from sure to likely. None stands for the whole entry.
_PAIRING_FIELDS = (
    None,
    ("turn", "title", "input", "locations", "content"),
    ("turn", "title", "locations"),
    ("turn", "kind", "input", "locations", "content"),
    ("turn", "title"),
    ("turn", "kind", "locations"),
    ("turn", "kind"),
    ("turn",),
)
# Lists that are compared as one value.
_WHOLE_LISTS = ("statuses", "options")
# Facets whose findings an entry can repeat, as when it shows the result that the model was told.
_REPEATED_FACETS = ("files", "tool_calls", "tool_results", "permissions")


class AcpFacet(Facet):
    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """Return the place, with the call's kind (the finding's context) as its tool. ACP names no tool."""
        return replace(super().place(finding, traces), tool=finding.context or None)


class AcpEntries:
    """The entries of one ACP facet on both sides, paired."""

    def __init__(self, facet: Facet, pair: TracePair) -> None:
        self._facet = facet.name
        self._path = facet.path
        self._findings = pair.findings
        self._calls = pair.calls
        self._ours: list[Json] = getattr(pair.reference, facet.name) or []
        self._theirs: list[Json] = getattr(pair.candidate, facet.name) or []
        self._pairs = _pair_entries(self._ours, self._theirs)
        # The turns that each side is already reported not to have finished.
        explained_turns = pair.turns_explained_by_phase(facet.name)
        self._our_unfinished = _unfinished_turns(pair.reference, explained_turns)
        self._their_unfinished = _unfinished_turns(pair.candidate, explained_turns)
        self._already_reported = self._values_already_reported()

    def compare(self, action: str) -> None:
        """Report each entry that differs or has no partner. `action` follows "only the candidate"."""
        for i, j in matched(self._pairs):
            self._compare_entry(self._path.below(i), self._ours[i], self._theirs[j])
        self._report_unpaired(Role.REFERENCE, action)
        self._report_unpaired(Role.CANDIDATE, action)

    def compare_order(self) -> None:
        """Report entries that came in another order, unless the tool calls did too."""
        moved = out_of_order(self._pairs)
        if not moved:
            return
        calls_moved = any(
            finding.facet == "tool_calls" and finding.kind == "order" for finding in self._findings.found
        )
        if calls_moved and self._findings.can_stand_in("tool_calls", self._facet):
            return
        ours = [_field(self._ours[i], "title") for i, _ in moved]
        theirs = [_field(self._theirs[j], "title") for _, j in moved]
        path = self._path.below(moved[0][0])
        self._findings.add(
            self._facet, path, ours, theirs, "the same requests in another order", kind="order"
        )

    def _values_already_reported(self) -> set[str]:
        """Return the pairs of values, as canonical text, for which another facet's finding stands in."""
        findings = self._findings
        values = set()
        for finding in findings.found:
            if finding.facet not in _REPEATED_FACETS or finding.level != findings.levels[finding.facet]:
                continue
            if findings.can_stand_in(finding.facet, self._facet):
                values.add(jsontext.canonical([finding.reference, finding.candidate]))
        return values

    def _compare_entry(self, path: FindingPath, ours: Json, theirs: Json) -> None:
        if isinstance(ours, dict) and isinstance(theirs, dict):
            # So that each of these fields is a finding of its own, also where one side has none.
            ours = {"extra": {}} | ours
            theirs = {"extra": {}} | theirs
        if self._findings.same(ours, theirs):
            return
        fields = self._findings.without_same(_differing_fields(ours, theirs))
        if not fields:
            # The two only disagree on which ids are the same.
            fields = [((), ours, theirs)]
        was_cut_short = _is_open(ours, self._our_unfinished) or _is_open(theirs, self._their_unfinished)
        for location, left, right in fields:
            if was_cut_short and location and location[0] in ("statuses", "content", "extra"):
                continue
            values = [None if value is ABSENT else value for value in (left, right)]
            if jsontext.canonical(values) not in self._already_reported:
                kind = str(_field(ours, "kind"))
                self._findings.add(self._facet, path.below(*location), left, right, context=kind)

    def _report_unpaired(self, role: Role, action: str) -> None:
        if role is Role.REFERENCE:
            entries = self._ours
            unpaired = [i for i, j in self._pairs if i is not None and j is None]
            unfinished_by_other = self._their_unfinished
            unpaired_calls = sum(j is None for _, j in self._calls)
        else:
            entries = self._theirs
            unpaired = [j for i, j in self._pairs if i is None and j is not None]
            unfinished_by_other = self._our_unfinished
            unpaired_calls = sum(i is None for i, _ in self._calls)
        unpaired = [index for index in unpaired if _field(entries[index], "turn") not in unfinished_by_other]
        if len(unpaired) <= unpaired_calls and self._findings.can_stand_in("tool_calls", self._facet):
            return
        summary = f"only the {role} {action}"
        for index in unpaired:
            entry = entries[index]
            kind = str(_field(entry, "kind"))
            if isinstance(entry, dict):
                # The details would crowd out what the entry is.
                entry = {key: value for key, value in entry.items() if key != "extra"}
            self._findings.add_one_sided(self._facet, self._path.below(index), role, entry, summary, kind)


def _unfinished_turns(trace: Trace, among: list[int]) -> list[int]:
    return [
        turn
        for turn, ending in enumerate(trace.endings)
        if turn in among and ending.settle_phase != "completed"
    ]


def _is_open(entry: Json, turns: list[int]) -> bool:
    """Return whether an entry is in one of these turns, and was left pending or in progress."""
    statuses = _field(entry, "statuses")
    if not isinstance(statuses, list) or not statuses:
        return False
    return statuses[-1] in ("pending", "in_progress") and _field(entry, "turn") in turns


def _pair_entries(reference: list[Json], candidate: list[Json]) -> list[Pair]:
    """Pair the entries, in the reference's order.

    Position counts only among equal entries, since tool calls are stored by title.
    """
    keys = [partial(_pairing_key, names) for names in _PAIRING_FIELDS]
    partners = pair_in_any_order(reference, candidate, keys)
    taken = set(partners.values())
    pairs: list[Pair] = [(i, partners.get(i)) for i in range(len(reference))]
    pairs += [(None, j) for j in range(len(candidate)) if j not in taken]
    return pairs


def _pairing_key(names: tuple[str, ...] | None, entry: Json) -> str:
    values = [_field(entry, name) for name in names] if names else entry
    return unnumbered(jsontext.canonical(values))


def _field(entry: Json, name: str) -> Json:
    """Return a field of an entry, or None. A trace from another source may hold any JSON as an entry."""
    return entry.get(name) if isinstance(entry, dict) else None


def _differing_fields(ours: Json, theirs: Json) -> list[Field]:
    """Return the fields in which two entries differ, with each of `_WHOLE_LISTS` as one field."""
    fields: dict[Location, Field] = {}
    for location, left, right in differing_fields(ours, theirs):
        if len(location) > 1 and location[0] in _WHOLE_LISTS:
            name = location[0]
            fields[(name,)] = ((name,), ours[name], theirs[name])
        else:
            fields[location] = (location, left, right)
    return list(fields.values())
