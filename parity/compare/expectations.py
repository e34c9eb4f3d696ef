"""A scenario's `expect`, held against one trace."""

from collections.abc import Iterator
from dataclasses import dataclass

from parity.base import Json, jsontext
from parity.base.secrets import Secrets, placeholder_of, without_digests
from parity.compare.facets.shared import Finding, FindingPath, Quoted
from parity.compare.facets.shared.findings import failure
from parity.compare.facets.shared.pair import message_text
from parity.compare.facets.table import FACETS
from parity.scenario.model import Expect, Scenario
from parity.trace.masking import scalars
from parity.trace.model import Trace
from parity.trace.placeholders import coarse, reads_as


@dataclass(frozen=True)
class Expectation:
    facet: str
    path: FindingPath
    expected: Json
    found: Json
    is_met: bool

    def is_shown_by(self, trace: Trace) -> bool:
        return self.facet == "final_text" or FACETS[self.facet].shows(trace)

    def as_finding(self) -> Finding:
        summary = "what the scenario expects, against what the candidate did"
        return failure(self.facet, self.path, self.expected, self.found, summary)

    def __str__(self) -> str:
        expected, found = (jsontext.dumps(value) for value in (self.expected, self.found))
        if self.path.parts[1] == "model_never_saw":
            return f"{self.path}: the model saw {expected[:200]}, in {found[:200]}"
        return f"{self.path}: expected {expected[:200]}, found {found[:200]}"


def missed_expectations(scenario: Scenario, trace: Trace) -> list[Expectation]:
    """What a trace cannot show, it does not miss."""
    return [each for each in expectations(scenario, trace) if not each.is_met and each.is_shown_by(trace)]


def meets_premise(scenario: Scenario, trace: Trace) -> bool:
    """What a trace cannot show, it does not miss."""
    if (premise := scenario.only_if) is None:
        return True
    params, requests = trace.request_params, trace.requests
    shown = [each.is_met for each in expectations(scenario, trace, premise) if each.is_shown_by(trace)]
    if params and premise.streams is not None:
        shown.append(bool(params.get("stream")) == premise.streams)
    if params and premise.dialect is not None:
        shown.append(params.get("dialect") == premise.dialect)
    if requests and premise.remembers is not None:
        first = scenario.all_turns[0].prompt
        shown.append(any(_holds(text, first) for text in _last_conversation(trace)) == premise.remembers)
    return all(shown)


def expectations(scenario: Scenario, trace: Trace, expect: Expect | None = None) -> Iterator[Expectation]:
    expect, names = expect or scenario.expect, [call.name for call in trace.tool_calls or []]
    simple: list[tuple[str, Json, Json]] = [
        ("settle_phase", expect.settle_phase, trace.settle_phase),
        ("exit_code", expect.exit_code, trace.exit_code),
        ("tool_calls", expect.tool_calls, names),
        # A YAML block ends with a line break, and a final text never does.
        ("final_text", expect.final_text and expect.final_text.rstrip("\r\n"), trace.final_text),
        ("session_node_count", expect.session_node_count, trace.session_node_count),
    ]
    for facet, expected, found in simple:
        if expected is not None:
            yield _equal(expected, found, facet)
    for path, text in expect.files.items():
        yield _equal(text, _final_text_of(path, scenario, trace), "files", Quoted(path))
    for name, value in expect.probes.items():
        yield _equal(value, (trace.probes or {}).get(name), "probes", name)
    if (part := expect.final_text_contains) is not None:
        at, found = FindingPath.of("expect", "final_text_contains"), trace.final_text
        yield Expectation("final_text", at, part, found, _holds(found, part))
    results = [call.result for call in trace.tool_calls or []]
    for index, part in enumerate(expect.tool_results or []):
        at, told = FindingPath.of("expect", "tool_results", index), next(iter(results[index:]), None)
        yield Expectation("tool_results", at, part, told, told is not None and _holds(told, part))
    for key, parts in (("model_saw", expect.model_saw), ("model_never_saw", expect.model_never_saw)):
        for index, part in enumerate(parts):
            seen = next((text for text in _sent(trace) if _holds(text, part)), None)
            is_met = (seen is not None) == (key == "model_saw")
            yield Expectation("requests", FindingPath.of("expect", key, index), part, seen, is_met)


def _holds(text: str | None, part: str) -> bool:
    text = text or ""
    if part in text or part in without_digests(coarse(text)):
        return True
    return "<SECRET " in text and (placeholder_of(part) in text or Secrets().hide(part) in text)


def _sent(trace: Trace) -> Iterator[str]:
    """Every text of every request."""
    for request in trace.requests or []:
        yield from (message_text(message, trace.tool_calls or []) for message in request.added)
    for conversation in (trace.conversations or {}).values():
        yield from _sent(conversation)
    later = [each.value for each in trace.later_settings]
    yield from scalars([trace.instructions, trace.tool_schemas, trace.request_params, later], "")


def _last_conversation(trace: Trace) -> list[str]:
    requests = trace.requests or []
    dropped = {at for request in requests for at in request.dropped}
    messages = enumerate(message for request in requests for message in request.added)
    return [message.text or "" for at, message in messages if at not in dropped]


def _equal(expected: Json, found: Json, facet: str, *below: str) -> Expectation:
    return Expectation(
        facet, FindingPath.of("expect", facet, *below), expected, found, reads_as(found, expected)
    )


def _final_text_of(path: str, scenario: Scenario, trace: Trace) -> str | None:
    if change := (trace.files or {}).get(path):
        if change.change == "deleted":
            return None
        return (
            change.text if change.kind == "file" and change.text is not None else f"<{change.kind}, not text>"
        )
    if path in scenario.files:
        return scenario.files[path].content().decode("utf-8", "surrogateescape")
    return "<as the setup left it, which only a probe can read>" if scenario.setup else None
