"""What a finding is, apart from the example that showed it: an identity that survives shrinking."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from parity.base import jsontext
from parity.base.userfile import plain
from parity.base.words import tokens
from parity.compare.facets.shared import Finding
from parity.compare.facets.tracebacks import error_line
from parity.scenario.model import Scenario
from parity.trace.placeholders import unnumbered

_CONTENT = "<the scenario's own text>"
_MAX_CHARACTERS = 200_000
_TOOL_FACETS = ("files", "tool_calls", "tool_results")
_FIELD_FACETS = ("service_calls", "databases", "http_replies")
PARTING = ("parting",)


@dataclass(frozen=True)
class Symptom:
    finding: Finding
    # Where and how it shows.
    place: tuple[str, ...]
    # What only one side's value has, as (side, token).
    marks: frozenset[tuple[int, str]]
    # What is unusual in the scenario. In a shrunk one, that is what the cause needs.
    features: frozenset[str]


def symptoms(scenario: Scenario, findings: list[Finding], errors: Sequence[str]) -> list[Symptom]:
    """One for each failing finding that is not the mere effect of another. `errors` is each side's stderr."""
    own_words = set(tokens(" ".join(_texts(scenario.behaviour()))))
    features = frozenset(_features(scenario))
    any_tool = frozenset(each for each in features if not each.startswith("tool "))
    found = []
    for finding in _independent([each for each in findings if each.level == "fail"]):
        if _derails(finding):
            # Runs that part may show it in the ending, the calls or the requests, by what was left to do.
            found.append(Symptom(finding, PARTING, _error_words(errors, own_words), any_tool))
            continue
        marks = _marks(finding, own_words)
        # Other wording is one cause in whichever tool. Other content is each tool's own.
        by_tool = finding.facet in _TOOL_FACETS and not any(token.isalpha() for _, token in marks)
        found.append(Symptom(finding, _place(finding), marks, features if by_tool else any_tool))
    in_files = {symptom.marks for symptom in found if symptom.finding.facet == "files"}
    return [s for s in found if not (s.finding.facet == "tool_results" and s.marks and s.marks in in_files)]


class Known:
    """The symptoms that are accounted for."""

    def __init__(self) -> None:
        self._causes: list[Symptom] = []
        self._seen: set[tuple[tuple[str, ...], frozenset[tuple[int, str]], frozenset[str]]] = set()

    def add_cause(self, shown: list[Symptom]) -> None:
        """`shown` are the symptoms of one small scenario."""
        self._causes += shown

    def has_trigger_of(self, shown: list[Symptom]) -> bool:
        """Whether a known cause needs the same oddity of the model and shows in the same place."""
        triggers = {(each.place, _trigger(each)) for each in shown if _trigger(each) and each.finding.blocks}
        return any((cause.place, _trigger(cause)) in triggers for cause in self._causes)

    def add_sighting(self, symptom: Symptom) -> None:
        """An unshrunk symptom may hold two causes at once, so it accounts only for itself."""
        self._seen.add((symptom.place, symptom.marks, symptom.features))

    def __contains__(self, symptom: Symptom) -> bool:
        """Known causes must account for every mark, so that a common one cannot hide another."""
        if (symptom.place, symptom.marks, symptom.features) in self._seen:
            return True
        fitting = [c for c in self._causes if c.place == symptom.place and c.features <= symptom.features]
        if symptom.place == PARTING:
            # With neither an error nor an oddity to go by, a cause would account for every parting.
            return any(
                cause.marks == symptom.marks and (cause.marks or cause.features or not symptom.features)
                for cause in fitting
            )
        marks = [c.marks for c in fitting if c.marks <= symptom.marks or symptom.marks <= c.marks]
        return bool(marks) and symptom.marks <= frozenset().union(*marks)


def _place(finding: Finding) -> tuple[str, ...]:
    place = finding.facet, finding.path.general, finding.kind
    values = finding.reference, finding.candidate
    if finding.kind != "changed" or all(isinstance(value, str) for value in values):
        return place
    if finding.facet in _FIELD_FACETS:
        # A field holds what the scenario put into it.
        return place
    # Arguments are the scenario's, so there only the type tells. Elsewhere the values are few.
    return *place, type(values[1]).__name__ if finding.facet == "tool_calls" else repr(values)[:100]


def _error_words(errors: Sequence[str], own_words: set[str]) -> frozenset[tuple[int, str]]:
    """The first words of each side's error, which name its kind. The rest is mostly particulars."""
    lines = [error_line(stderr) for stderr in errors]
    starts = [
        [word for word in tokens(line) if word.isalpha() and word not in own_words][:2] for line in lines
    ]
    return frozenset(
        (side, word) for side, words in enumerate(starts) for word in words if starts[0] != starts[1]
    )


def _trigger(symptom: Symptom) -> frozenset[str]:
    return frozenset(f for f in symptom.features - {"turns", "parallel"} if not f.startswith("tool "))


def _derails(finding: Finding) -> bool:
    """Whether the two runs part ways here."""
    if finding.facet == "tool_calls":
        return len(finding.path.parts) == 2 and finding.kind != "order"
    return finding.facet == "settle_phase" or finding.path.parts == ("requests",)


def _independent(findings: list[Finding]) -> list[Finding]:
    if parting := next(filter(_derails, findings), None):
        # After it, only what both runs did and did differently is news.
        changed = [f for f in findings if f.kind == "changed" and f.facet in ("tool_calls", "tool_results")]
        return [parting, *changed]
    others = [finding for finding in findings if finding.facet != "session_node_count"]
    return others if any(f.facet == "requests" or f.kind != "changed" for f in others) else findings


def _marks(finding: Finding, own_words: set[str]) -> frozenset[tuple[int, str]]:
    values = finding.reference, finding.candidate
    if finding.kind != "changed" or not all(isinstance(value, str) for value in values):
        return frozenset()
    ours, theirs = (Counter(tokens(unnumbered(value[:_MAX_CHARACTERS]))) for value in values)
    only = [(side, token) for side, rest in enumerate((ours - theirs, theirs - ours)) for token in rest]
    words = {(side, token) for side, token in only if token.isalpha() and token not in own_words}
    content = {(side, _CONTENT) for side, token in only if token.isalnum() and (side, token) not in words}
    if content:
        # Punctuation comes and goes with the content around it.
        return frozenset(words | content)
    signs = {(side, token) for side, token in only if not token.isalnum()}
    return frozenset(words | {(side, token) for side, token in signs if not words or not " " <= token <= "~"})


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(list(item.items()) if key == "files" else item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _features(scenario: Scenario) -> Iterator[str]:
    if len(scenario.all_turns) > 1:
        yield "turns"
    if any(turn.stdin or turn.permissions for turn in scenario.all_turns):
        yield "approval"
    for step in scenario.steps:
        keys = plain(step)
        yield from keys.keys() & {"reasoning", "usage", "interrupt", "finish", "cut", "repeat"}
        yield from keys.keys() & {"redacted", "search", "citations", "error", "delay", "text_after"}
        if isinstance(step.text, list):
            yield "parts"
        # Each of these is taken in a way of its own.
        if step.finish in ("refusal", "content_filter", "pause_turn"):
            yield step.finish
        if step.cut and step.cut.how == "error":
            yield "error event"
        yield from (f"stream {key} {value}" for key, value in keys.get("stream", {}).items())
        if step.status:
            yield f"status {'5xx' if step.status >= 500 else step.status}"
        if not keys.keys() & {"text", "calls", "status", "interrupt"}:
            yield "empty reply"
        if len(step.calls) > 1:
            yield "parallel"
    for call in scenario.calls:
        yield f"tool {call.tool}" if call.offered else "unknown tool"
        if call.id is not None:
            yield "own id" if call.id else "empty id"
        if call.raw_args is not None:
            yield "malformed arguments" if call.raw_args else "empty arguments"
        if re.search(r"[:,\[]\d{16}", jsontext.dumps(call.args)):
            yield "huge number"
