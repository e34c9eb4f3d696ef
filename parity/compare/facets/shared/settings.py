"""The base of the facets that compare a request's settings: instructions, tool schemas and parameters.

Settings are compared in the first request, and in each later one that changes them. A scripted model
cannot show that a change is harmless, so every change fails unless the table of exceptions lists it.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from parity.base import Json, jsontext
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared.facet import Facet, Place, Rewriter
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding, Findings
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath, Part, key_of
from parity.trace.model import Trace

SPELLED_DEFAULT = "the default, spelled out on one side"


class Change(NamedTuple):
    """One difference between the two sides' settings. Either value may be ABSENT."""

    location: tuple[Part, ...]
    reference: Json
    candidate: Json
    summary: str = ""
    allowed: Allowed | None = None
    # Whether it only restates the last change before it that is not itself restated.
    is_restated: bool = False

    @property
    def identity(self) -> str:
        """The change without its indexes: an instruction that moves up is still the same difference."""
        keys = [part for part in self.location if isinstance(part, str)]
        ours = [] if self.reference is ABSENT else [self.reference]
        theirs = [] if self.candidate is ABSENT else [self.candidate]
        return jsontext.canonical([keys, ours, theirs])


# By how far the script had come, which no retry shifts: the request's index, and the facet's value there.
ValuesByStep: TypeAlias = dict[Hashable, tuple[int, Json]]


class SettingsFacet(Facet):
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
        our_steps = self._values_by_step(pair.reference)
        their_steps = self._values_by_step(pair.candidate)
        reported: set[str] = set()
        for path, ours, theirs in self._paired_values(pair, our_steps, their_steps):
            # Comparing the whole values first also pairs the ids in their keys.
            if not pair.findings.same(ours, theirs):
                changes = self.changes(ours, theirs, pair)
                reported |= self._report_changes(path, changes, reported, pair.findings)
        if pair.reference.later_settings or pair.candidate.later_settings:
            self._compare_other_changes(pair, our_steps, their_steps, has_reported=bool(reported))

    def as_sent(self, value: Json, trace: Trace, request: int, pair: TracePair) -> Json:
        """Return what `changes` is given for the facet's value in one request of a trace."""
        return value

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

    def _paired_values(
        self, pair: TracePair, our_steps: ValuesByStep, their_steps: ValuesByStep
    ) -> Iterator[tuple[FindingPath, Json, Json]]:
        """Yield both sides' values in the first request, and in each later one where a side changed its."""
        ours = self.as_sent(getattr(pair.reference, self.name), pair.reference, 0, pair)
        theirs = self.as_sent(getattr(pair.candidate, self.name), pair.candidate, 0, pair)
        yield self.path, ours, theirs
        for step, (our_index, our_value) in our_steps.items():
            if step not in their_steps:
                continue
            their_index, their_value = their_steps[step]
            our_value = self.as_sent(our_value, pair.reference, our_index, pair)
            their_value = self.as_sent(their_value, pair.candidate, their_index, pair)
            if our_value is not ours or their_value is not theirs:
                ours = our_value
                theirs = their_value
                yield self.path.below("later", our_index), ours, theirs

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
                    allowed=self._allowed(change, findings),
                )
            added = findings.found[start:]
            if not change.is_restated:
                cause = added[0] if added else None
            elif cause:
                findings.mark_restated(cause, added)
        return identities

    def _allowed(self, change: Change, findings: Findings) -> Allowed | None:
        if change.allowed is Allowed.SPELLED_DEFAULT:
            return change.allowed
        return findings.unless_strict(self.name, change.allowed)

    def _compare_other_changes(
        self, pair: TracePair, our_steps: ValuesByStep, their_steps: ValuesByStep, *, has_reported: bool
    ) -> None:
        """Report the later changes that no pair of requests has shown."""
        findings = pair.findings
        path = self.path.below("later")
        ours = self._later_changes(pair.reference)
        theirs = self._later_changes(pair.candidate)
        our_unpaired = _in_unpaired_requests(ours, our_steps, their_steps)
        their_unpaired = _in_unpaired_requests(theirs, their_steps, our_steps)
        if not findings.same(our_unpaired, their_unpaired):
            allowed = Allowed.PART_OF_A_FAILURE if findings.has_failure_in("requests", "tool_calls") else None
            summary = "changes in requests that only one side sent"
            findings.add(self.name, path, our_unpaired, their_unpaired, summary, allowed=allowed)
        elif not has_reported and not findings.same(ours, theirs):
            summary = "changes after the first request"
            findings.add(self.name, path, ours, theirs, summary, allowed=Allowed.IDLE_CHANGE)

    def _later_changes(self, trace: Trace) -> list[Json]:
        return [
            [setting.request, setting.name, setting.value]
            for setting in trace.later_settings
            if setting.facet == self.name
        ]

    def _values_by_step(self, trace: Trace) -> ValuesByStep:
        later = [setting for setting in trace.later_settings if setting.facet == self.name]
        requests = trace.requests or []
        # A trace from another source may note changes and no requests.
        indexes = set(range(len(requests))) | {setting.request for setting in later}

        value = getattr(trace, self.name)
        values: ValuesByStep = {}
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


def _in_unpaired_requests(changes: list[Json], steps: ValuesByStep, other_steps: ValuesByStep) -> list[Json]:
    """Return the name and the new value of each change in a request that the other side did not send."""
    unpaired = {index for step, (index, _) in steps.items() if step not in other_steps}
    return [[name, value] for request, name, value in changes if request in unpaired]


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
