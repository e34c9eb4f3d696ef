"""Checking one trace against a scenario's `expect` and `only_if`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from parity.base import Json, jsontext
from parity.base.secret_masking import Secrets, secret_placeholder, without_digests
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Finding, FindingPath, Quoted
from parity.compare.facets.shared.findings import failing_finding
from parity.compare.facets.shared.pair import message_text
from parity.model.text_calls import text_tools
from parity.scenario.model import Expect, Scenario
from parity.trace.masking import scalars
from parity.trace.model import Trace
from parity.trace.placeholders import matches_written_value, strip_placeholder_details


@dataclass(frozen=True)
class Expectation:
    """One thing that a scenario expects, and what a trace has in its place."""

    facet: str
    path: FindingPath
    expected: Json
    found: Json
    is_met: bool

    def is_shown_by(self, trace: Trace) -> bool:
        return self.facet == "final_text" or FACETS[self.facet].shows(trace)

    def as_finding(self) -> Finding:
        summary = "what the scenario expects, against what the candidate did"
        return failing_finding(self.facet, self.path, self.expected, self.found, summary)

    def __str__(self) -> str:
        expected = jsontext.dumps(self.expected)[:200]
        found = jsontext.dumps(self.found)[:200]
        if self.path.parts[1] == "model_never_saw":
            return f"{self.path}: the model saw {expected}, in {found}"
        return f"{self.path}: expected {expected}, found {found}"


def missed_expectations(scenario: Scenario, trace: Trace) -> list[Expectation]:
    """Return the expectations that a trace does not meet, leaving out those that it cannot show."""
    return [each for each in expectations(scenario, trace) if not each.is_met and each.is_shown_by(trace)]


def meets_premise(scenario: Scenario, trace: Trace) -> bool:
    """Return whether a trace meets every part of the scenario's `only_if` that it can show."""
    premise = scenario.only_if
    if premise is None:
        return True
    met = [each.is_met for each in expectations(scenario, trace, premise) if each.is_shown_by(trace)]
    params = trace.request_params
    if params and premise.streams is not None:
        met.append(bool(params.get("stream")) == premise.streams)
    if params and premise.dialect is not None:
        met.append(params.get("dialect") == premise.dialect)
    if trace.requests and premise.remembers is not None:
        first_prompt = scenario.all_turns[0].prompt
        remembers = any(_contains(text, first_prompt) for text in _undropped_texts(trace))
        met.append(remembers == premise.remembers)
    return all(met)


def expectations(scenario: Scenario, trace: Trace, expect: Expect | None = None) -> Iterator[Expectation]:
    """Yield each expectation of `expect`, or else of the scenario's own, checked against a trace."""
    expect = expect or scenario.expect
    yield from _equality_expectations(expect, scenario, trace)
    yield from _text_expectations(expect, trace)


def _equality_expectations(expect: Expect, scenario: Scenario, trace: Trace) -> Iterator[Expectation]:
    final_text = expect.final_text
    if final_text:
        # A YAML block ends with a line break, and a final text never does.
        final_text = final_text.rstrip("\r\n")
    whole_facets: list[tuple[str, Json, Json]] = [
        ("settle_phase", expect.settle_phase, trace.settle_phase),
        ("exit_code", expect.exit_code, trace.exit_code),
        ("tool_calls", expect.tool_calls, [call.name for call in trace.tool_calls or []]),
        ("final_text", final_text, trace.final_text),
        ("session_node_count", expect.session_node_count, trace.session_node_count),
    ]
    for facet, expected, found in whole_facets:
        if expected is not None:
            yield _expect_equal(expected, found, facet)
    for path, text in expect.files.items():
        yield _expect_equal(text, _file_after_run(path, scenario, trace), "files", Quoted(path))
    for name, value in expect.probes.items():
        yield _expect_equal(value, (trace.probes or {}).get(name), "probes", name)


def _text_expectations(expect: Expect, trace: Trace) -> Iterator[Expectation]:
    """Yield the expectations that a text holds, or lacks, some words."""
    words = expect.final_text_contains
    if words is not None:
        path = FindingPath.of("expect", "final_text_contains")
        yield Expectation("final_text", path, words, trace.final_text, _contains(trace.final_text, words))
    results = [*(results_in_replies(trace) or (call.result for call in trace.tool_calls or []))]
    for index, words in enumerate(expect.tool_results or []):
        path = FindingPath.of("expect", "tool_results", index)
        result = results[index] if index < len(results) else None
        is_met = result is not None and _contains(result, words)
        yield Expectation("tool_results", path, words, result, is_met)
    for index, words in enumerate(expect.model_saw):
        path = FindingPath.of("expect", "model_saw", index)
        seen = _first_sent_with(words, trace)
        yield Expectation("requests", path, words, seen, is_met=seen is not None)
    for index, words in enumerate(expect.model_never_saw):
        path = FindingPath.of("expect", "model_never_saw", index)
        seen = _first_sent_with(words, trace)
        yield Expectation("requests", path, words, seen, is_met=seen is None)


def results_in_replies(trace: Trace) -> list[str]:
    """Return the tool results of an agent that adds each to the model's own message, after the call."""
    has_results = any(call.result is not None for call in trace.tool_calls or [])
    if has_results or not text_tools(trace.tool_schemas):
        return []
    results = []
    for request in trace.requests or []:
        for before, message in pairwise(request.added):
            if before.role == "call" and message.role == "assistant" and (message.text or "").strip():
                results.append(message.text or "")
    return results


def _expect_equal(expected: Json, found: Json, facet: str, *below: str) -> Expectation:
    path = FindingPath.of("expect", facet, *below)
    return Expectation(facet, path, expected, found, is_met=matches_written_value(found, expected))


def _contains(text: str | None, words: str) -> bool:
    """Return whether a masked text holds words as the scenario spells them, which may include a secret."""
    text = text or ""
    if words in text or words in without_digests(strip_placeholder_details(text)):
        return True
    if "<SECRET " not in text:
        return False
    return secret_placeholder(words) in text or Secrets().hide(words) in text


def _first_sent_with(words: str, trace: Trace) -> str | None:
    for text in _sent_texts(trace):
        if _contains(text, words):
            return text
    return None


def _sent_texts(trace: Trace) -> Iterator[str]:
    """Yield every text of every request."""
    for request in trace.requests or []:
        for message in request.added:
            yield message_text(message, trace.tool_calls or [])
    for conversation in (trace.conversations or {}).values():
        yield from _sent_texts(conversation)
    later = [setting.value for setting in trace.later_settings]
    yield from scalars([trace.instructions, trace.tool_schemas, trace.request_params, later], "")


def _undropped_texts(trace: Trace) -> list[str]:
    """Return the texts of the messages that no request dropped from the history."""
    messages = []
    dropped = set()
    for request in trace.requests or []:
        messages += request.added
        dropped.update(request.dropped)
    return [message.text or "" for position, message in enumerate(messages) if position not in dropped]


def _file_after_run(path: str, scenario: Scenario, trace: Trace) -> str | None:
    """Return the text that a file had after the run, or None if there was no such file."""
    change = (trace.files or {}).get(path)
    if change:
        if change.change == "deleted":
            return None
        if change.kind == "file" and change.text is not None:
            return change.text
        return f"<{change.kind}, not text>"
    if path in scenario.files:
        return scenario.files[path].content().decode("utf-8", "surrogateescape")
    if scenario.setup:
        return "<as the setup left it, which only a probe can read>"
    return None
