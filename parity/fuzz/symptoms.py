"""The causes that a generated example shows, and telling whether the campaign knows them already."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from parity.base import jsontext
from parity.base.validation import to_plain_data
from parity.compare.causes import Occurrence, group_into_causes
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Finding
from parity.compare.facets.shared.facet import Harm
from parity.compare.root_cause import is_divergence
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step

DIVERGENCE = ("divergence",)
_UNUSUAL_KEYS = {"reasoning", "usage", "interrupt", "finish", "cut", "repeat", "redacted", "search"}
_UNUSUAL_KEYS |= {"citations", "error", "delay", "text_after", "blocked", "edits"}


@dataclass(frozen=True)
class Symptom:
    """A cause, as one example shows it."""

    cause: str
    finding: Finding
    # Whether it fails, and is neither waived nor noise.
    is_open: bool
    # What is unusual in the scenario. In a shrunk one, that is what sets the cause off.
    features: frozenset[str]

    @property
    def place(self) -> tuple[str, ...]:
        """Where it shows. Shrinking keeps this, while the cause may change with the values."""
        if is_divergence(self.finding):
            # What was left to do decides whether it shows in the ending, the calls or the requests.
            return DIVERGENCE
        return self.finding.facet, self.finding.path.general, self.finding.kind

    @property
    def trigger(self) -> frozenset[str]:
        """The features that are oddities of the model."""
        return self.features - {"turns", "parallel"}


def symptoms(scenario: Scenario, findings: list[Finding]) -> list[Symptom]:
    """Return a symptom for each cause among the failing findings, also if it is waived or flaky."""
    failing = [finding for finding in findings if finding.level == "fail"]
    occurrences = [Occurrence("", finding, edit) for finding in failing for edit in edits_of(finding)]
    features = frozenset(_features(scenario))
    found = []
    for is_open in (True, False):
        alike = [each for each in occurrences if _is_open(each) == is_open]
        for cause in group_into_causes(alike):
            # A known cause counts as new where it leads to a request that the provider would refuse.
            name = f"{cause.id} refused" if cause.harm is Harm.REFUSAL else cause.id
            found.append(Symptom(name, cause.example.finding, is_open, features))
    return found


def _is_open(occurrence: Occurrence) -> bool:
    return occurrence.edit.accepted is None and not occurrence.finding.flaky


class KnownCauses:
    """The causes that are accounted for, each with what sets it off."""

    def __init__(self) -> None:
        self._shrunk: list[Symptom] = []
        self._examined: set[tuple[str, frozenset[str]]] = set()

    def add_shrunk(self, shown: list[Symptom]) -> None:
        """Take the symptoms of a small scenario to account for the same cause in any larger one."""
        self._shrunk += shown

    def add_examined(self, symptom: Symptom) -> None:
        """An unshrunk example may hold two bugs that look alike, so it accounts only for itself."""
        self._examined.add((symptom.cause, symptom.features))

    def has_cause(self, cause: str) -> bool:
        return any(each.cause == cause for each in self._shrunk)

    def has_trigger_of(self, shown: list[Symptom]) -> bool:
        """Whether a known cause needs the same oddity of the model, and shows in the same place."""
        triggers = {(each.place, each.trigger) for each in shown if each.trigger and each.is_open}
        return any((known.place, known.trigger) in triggers for known in self._shrunk)

    def __contains__(self, symptom: Symptom) -> bool:
        if (symptom.cause, symptom.features) in self._examined:
            return True
        return any(each.cause == symptom.cause and each.features <= symptom.features for each in self._shrunk)


def _features(scenario: Scenario) -> Iterator[str]:
    if len(scenario.all_turns) > 1:
        yield "turns"
    if any(turn.stdin or turn.permissions for turn in scenario.all_turns):
        yield "approval"
    for step in scenario.steps:
        yield from _features_of_step(step)
    for call in scenario.calls:
        yield from _features_of_call(call)


def _features_of_step(step: Step) -> Iterator[str]:
    keys = to_plain_data(step)
    yield from keys.keys() & _UNUSUAL_KEYS
    if isinstance(step.text, list):
        yield "parts"
    if step.parts:
        yield "ordered parts"
    # An agent takes each of these in a way of its own.
    if step.finish in ("refusal", "content_filter", "pause_turn"):
        yield step.finish
    if step.cut and step.cut.how == "error":
        yield "error event"
    for key, value in keys.get("stream", {}).items():
        yield f"stream {key} {value}"
    if step.status:
        yield "status 5xx" if step.status >= 500 else f"status {step.status}"
    if not keys.keys() & {"text", "calls", "parts", "status", "interrupt"}:
        yield "empty reply"
    if len(step.calls) > 1:
        yield "parallel"


def _features_of_call(call: Call) -> Iterator[str]:
    if not call.offered:
        yield "unknown tool"
    if call.id is not None:
        yield "own id" if call.id else "empty id"
    if call.raw_args is not None:
        yield "malformed arguments" if call.raw_args else "empty arguments"
    if re.search(r"[:,\[]\d{16}", jsontext.dumps(call.args)):
        yield "huge number"
