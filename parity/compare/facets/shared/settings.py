"""The base of the facets that compare a request's settings: instructions, tool schemas and parameters.

Settings are compared in the first request, and in each later one that changes them. A loss or a change of
meaning fails, and other wording is a note.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.compare.facets.shared.facet import Facet, Place, Rewriter
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding, Findings
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath, Part, key_of
from parity.trace.model import Trace


class Change(NamedTuple):
    """One difference between the two sides' settings. Either value may be ABSENT."""

    location: tuple[Part, ...]
    reference: Json
    candidate: Json
    is_loss: bool
    summary: str = ""
    # Whether it only restates the last change before it that is not itself restated.
    is_restated: bool = False

    @property
    def identity(self) -> str:
        """The change without its indexes: an instruction that moves up is still the same difference."""
        keys = [part for part in self.location if isinstance(part, str)]
        ours = [] if self.reference is ABSENT else [self.reference]
        theirs = [] if self.candidate is ABSENT else [self.candidate]
        return jsontext.canonical([keys, ours, theirs])


class SettingsFacet(Facet):
    level = "note"
    is_occasional = False

    def why_not_compared(self, pair: TracePair) -> str | None:
        reason = super().why_not_compared(pair)
        if reason:
            return reason
        if (pair.reference.requests == []) != (pair.candidate.requests == []):
            return "one side made no request"
        return None

    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        """Yield the changes between the facet's values in two requests. The caller drops equal values."""
        raise NotImplementedError

    def compare(self, pair: TracePair) -> None:
        reported: set[str] = set()
        for path, ours, theirs in self._paired_values(pair):
            # Comparing the whole values first also pairs the ids in their keys.
            if not pair.findings.same(ours, theirs):
                changes = self.changes(ours, theirs, pair)
                reported |= self._report_changes(path, changes, reported, pair.findings)
        if reported:
            return
        # All that is left is a change that changes nothing, or one in a request that only one side sent.
        our_later = self._later_changes(pair.reference)
        their_later = self._later_changes(pair.candidate)
        if not pair.findings.same(our_later, their_later):
            summary = "changes after the first request"
            pair.findings.add(self.name, self.path.below("later"), our_later, their_later, summary)

    def mask_key(self, finding: Finding) -> str:
        return finding.path.last_key

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        return Place(key=key_of(self.below_request(finding)))

    def below_request(self, finding: Finding) -> tuple[Part, ...]:
        """Return the parts of a finding's path within the settings of its request."""
        parts = finding.path.parts
        if len(parts) > 2 and parts[1] == "later":
            return parts[3:]
        return parts[1:]

    def _paired_values(self, pair: TracePair) -> Iterator[tuple[FindingPath, Json, Json]]:
        """Yield both sides' values in the first request, and in each later one where a side changed its."""
        ours = getattr(pair.reference, self.name)
        theirs = getattr(pair.candidate, self.name)
        yield self.path, ours, theirs
        their_values = self._values_by_step(pair.candidate)
        for step, (index, our_value) in self._values_by_step(pair.reference).items():
            if step not in their_values:
                continue
            _, their_value = their_values[step]
            if our_value is not ours or their_value is not theirs:
                ours = our_value
                theirs = their_value
                yield self.path.below("later", index), ours, theirs

    def _report_changes(
        self, path: FindingPath, changes: Iterator[Change], reported: set[str], findings: Findings
    ) -> set[str]:
        """Add a finding for each change that no earlier request had. Return the identities of those."""
        identities = set()
        cause = None
        for change in changes:
            identity = change.identity
            start = len(findings.found)
            if identity not in reported and not findings.same(change.reference, change.candidate):
                identities.add(identity)
                findings.add(
                    self.name,
                    path.below(*change.location),
                    change.reference,
                    change.candidate,
                    change.summary,
                    is_loss=change.is_loss,
                )
            added = findings.found[start:]
            if not change.is_restated:
                cause = added[0] if added else None
            elif cause:
                findings.mark_restated(cause, added)
        return identities

    def _later_changes(self, trace: Trace) -> list[Json]:
        return [
            [setting.request, setting.name, setting.value]
            for setting in trace.later_settings
            if setting.facet == self.name
        ]

    def _values_by_step(self, trace: Trace) -> dict[Hashable, tuple[int, Json]]:
        """Return each request's index and value, by how far the script had come, which no retry shifts."""
        later = [setting for setting in trace.later_settings if setting.facet == self.name]
        requests = trace.requests or []
        # A trace from another source may note changes and no requests.
        indexes = set(range(len(requests))) | {setting.request for setting in later}

        value = getattr(trace, self.name)
        values: dict[Hashable, tuple[int, Json]] = {}
        answers_in_turn = Counter[int]()
        attempts_at_step = Counter[Hashable]()
        for index in sorted(indexes):
            for setting in later:
                if setting.request == index:
                    value = _apply_setting(value, setting.name, setting.value)
            turn = requests[index].turn if 0 <= index < len(requests) else -1
            step = (turn, answers_in_turn[turn])
            values[step, attempts_at_step[step]] = (index, value)
            attempts_at_step[step] += 1
            if turn < 0 or requests[index].served.is_answer:
                answers_in_turn[turn] += 1
        if not requests:
            values["last"] = (max(indexes, default=0), value)
        return values


def _apply_setting(value: Json, name: str, new: Json) -> Json:
    """Return a copy of a list of instructions, or of a table of tools or parameters, with one change made."""
    if isinstance(value, list):
        if name == "added":
            return [*value, new]
        return [item for item in value if item != new]
    changed = value | {name: new}
    if new is None:
        del changed[name]
    return changed


def by_key(reference: dict[str, Json], candidate: dict[str, Json]) -> Iterator[tuple[str, Json, Json]]:
    """Yield each key of either table in sorted order, with its two values. Either may be ABSENT."""
    for key in sorted(reference.keys() | candidate.keys()):
        yield key, reference.get(key, ABSENT), candidate.get(key, ABSENT)


def rewrite_later_settings(document: dict[str, Json], rewriter: Rewriter) -> None:
    for setting in document.get("later_settings", []):
        setting["value"] = rewriter.value(setting.get("value"), setting["facet"], setting["name"])
