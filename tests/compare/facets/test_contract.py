"""What every facet must do: find a difference, mask its text, and show both values in every report."""

import json
from functools import cache

import pytest

from parity.api.trace import BehaviorTrace
from parity.compare.edits import edits_of
from parity.compare.facets.registry import DEFAULT_LEVELS, FACETS
from parity.compare.facets.shared import Finding
from parity.compare.verdict import judge_traces
from parity.config.project import Config, ProjectFolder, Rules
from parity.gate.decision import decide
from parity.report.files import FORMATS
from parity.report.terminal import pair_lines, suite_lines
from parity.suite.results import Result, Results
from parity.suite.stored_results import StoredResults
from parity.trace.masking import Mask

WORDS = ("quokka", "zebrine")
NUMBERS = (7351, 8462)
# For each facet: two values that no report holds by itself, and the fields of a trace that has one.
PAIRS = {
    "settle_phase": (WORDS, lambda v: {"settle_phase": v}),
    "exit_code": (NUMBERS, lambda v: {"exit_code": v}),
    "files": (WORDS, lambda v: {"files": {"a.txt": {"change": "created", "text": v}}}),
    "probes": (WORDS, lambda v: {"probes": {"state": v}}),
    "screens": (WORDS, lambda v: {"screens": {"start": {"lines": [v]}}}),
    "pages": (WORDS, lambda v: {"pages": {"start": {"lines": ["document", f"  text: {v}"]}}}),
    "stop_reason": (WORDS, lambda v: {"stop_reason": [v]}),
    "permissions": (WORDS, lambda v: {"permissions": [{"title": v}]}),
    "tool_updates": (WORDS, lambda v: {"tool_updates": [{"title": v}]}),
    "session_updates": (WORDS, lambda v: {"session_updates": {"turn 1": {"plan": v}}}),
    "protocol_errors": (WORDS, lambda v: {"protocol_errors": [v] if v else []}),
    "tool_calls": (WORDS, lambda v: {"tool_calls": [{"name": "read", "args": {"path": v}}]}),
    "tool_results": (WORDS, lambda v: {"tool_calls": [{"name": "read", "result": v}]}),
    "requests": (WORDS, lambda v: {"requests": [{"added": [{"role": "user", "text": v}]}]}),
    "final_text": (WORDS, lambda v: {"final_text": v}),
    "session_node_count": (NUMBERS, lambda v: {"session_node_count": v}),
    "instructions": (WORDS, lambda v: {"instructions": [v]}),
    "tool_schemas": (WORDS, lambda v: {"tool_schemas": {"read": {"description": v}}}),
    "request_params": (WORDS, lambda v: {"request_params": {"model": v}}),
    "tracebacks": (WORDS, lambda v: {"tracebacks": [v] if v else []}),
    "outside_files": (WORDS, lambda v: {"outside_files": {"../a.txt": {"change": "created", "text": v}}}),
    "modes": (("4751", "1762"), lambda v: {"modes": {"a": {"after": v}}}),
    "left_running": (WORDS, lambda v: {"left_running": [v] if v else []}),
    "early_writes": (WORDS, lambda v: {"early_writes": [v] if v else []}),
    "http_replies": (WORDS, lambda v: {"http_replies": [{"status": 200, "text": v}]}),
    "service_calls": (
        WORDS,
        lambda v: {"service_calls": [{"service": "a", "sent": {"method": "PUT", "path": "/", "text": v}}]},
    ),
    "refused_hosts": (WORDS, lambda v: {"refused_hosts": [v] if v else []}),
    "databases": (
        WORDS,
        lambda v: {"databases": {"db": {"notes": [{"change": "inserted", "row": {"id": 1, "text": v}}]}}},
    ),
    "spelling": (WORDS, lambda v: {"spelling": {"user content": v}}),
    "usage": (NUMBERS, lambda v: {"usage": [v]}),
    "conversations": (WORDS, lambda v: {"conversations": {"rater": {"instructions": [v]}} if v else {}}),
}
# These find what only one side has, so a finding holds one value.
ONE_SIDED = {
    "tracebacks",
    "left_running",
    "early_writes",
    "protocol_errors",
    "refused_hosts",
    "conversations",
}
# The fields of a trace that are not the facet of their name. Any other must be one.
OTHER_FIELDS = {
    "sandbox_refusals",
    "printed_errors",
    "format",
    "normalized",
    "recorded_from",
    "session_node_source",
    "earlier_turns",
    "later_settings",
    "never_asked",
    "provider_refuses",
    "aside",
    "played",
}
CONFIG = Config(reference="a", candidate="a", agents={"a": {"command": ["x"]}})
# JUnit has no place for what fails nothing.
WITHOUT_NOTES = {"reports/junit.xml"}


def differing(facet):
    ours, theirs = PAIRS[facet][0]
    return (None if facet in ONE_SIDED else ours), theirs


def traces(facet, values=None):
    return [BehaviorTrace.model_validate(PAIRS[facet][1](value)) for value in values or differing(facet)]


@cache
def results(facet, level):
    judgement = judge_traces(*traces(facet), Rules(compare={facet: level}))
    return Results(results=[Result(**vars(judgement), scenario="one")])


def test_every_facet_has_a_pair_and_a_level():
    assert set(PAIRS) == set(FACETS) == set(DEFAULT_LEVELS)


def test_every_field_of_a_trace_belongs_to_a_facet():
    assert BehaviorTrace.model_fields.keys() - OTHER_FIELDS == PAIRS.keys() - {"tool_results"}


@pytest.mark.parametrize("facet", FACETS)
def test_a_difference_is_one_finding_at_the_facets_level(facet):
    for level, verdict in (("fail", "diverged"), ("note", "match")):
        [result] = results(facet, level).results
        assert result.verdict == verdict
        values = [f"document\n  text: {v}\n" for v in WORDS] if facet == "pages" else differing(facet)
        assert [(f.facet, f.level, f.reference, f.candidate) for f in result.findings] == [
            (facet, level, *values)
        ]
    [result] = results(facet, "off").results
    assert (result.findings, facet in result.not_compared) == ([], True)


def test_a_mode_is_never_masked_and_follows_the_masked_name_of_its_file():
    ours, theirs = (
        BehaviorTrace.model_validate({"modes": {name: {"after": mode}}})
        for name, mode in (("job a", "600"), ("job b", "644"))
    )
    masks = [Mask(pattern="job (.)", facet="files"), Mask(pattern=r"\d+")]
    [finding] = judge_traces(ours, theirs, Rules(masks=masks)).findings
    assert (finding.path, finding.reference, finding.candidate) == ('modes["job <MASKED>"]', "600", "644")


@pytest.mark.parametrize("facet", [name for name in FACETS if name != "modes"])
def test_its_text_is_masked_unless_it_is_a_count_or_a_phase(facet):
    if not FACETS[facet].is_masked:
        assert facet in ("settle_phase", "exit_code", "session_node_count")
        assert judge_traces(*traces(facet), Rules(masks=[Mask(pattern=".+")])).verdict == "diverged"
        return
    ours, theirs = traces(facet, [f"at 2026-01-0{n}T10:00:00Z" for n in (1, 2)])
    assert ours != theirs
    assert ours.normalize() == theirs.normalize()
    # The parts of a conversation are masked as the facets that they belong to.
    if facet in ("tracebacks", "conversations"):
        return
    for scope, findings in ((facet, 0), ("exit_code", 2 if facet in ONE_SIDED else 1)):
        rules = Rules(masks=[Mask(pattern="job (.)", facet=scope)])
        assert len(judge_traces(*traces(facet, ["job a", "job b"]), rules).findings) == findings


@pytest.mark.parametrize("facet", FACETS)
def test_its_finding_reads_the_same_once_stored(facet):
    [finding] = results(facet, "fail").results[0].findings
    stored = Finding.model_validate(json.loads(finding.model_dump_json()))
    assert (stored, stored.path.parts, edits_of(stored)) == (finding, finding.path.parts, edits_of(finding))


@pytest.mark.parametrize("level", ["fail", "note"])
@pytest.mark.parametrize("facet", FACETS)
def test_every_report_shows_both_values(facet, level, tmp_path):
    found = results(facet, level)
    # With no traces to draw on, the HTML report can only have the values from the finding.
    stored = StoredResults(found, [])
    decision = decide(found, CONFIG.gate, None, None)
    reports = {name: render(stored, decision) for name, render in FORMATS.items()} | {
        "parity run": "\n".join(suite_lines(found, ProjectFolder(tmp_path / "parity.toml", CONFIG))),
        "parity diff": "\n".join(pair_lines(found)),
    }
    silent = {
        name for name, text in reports.items() if any(v and str(v) not in text for v in differing(facet))
    }
    assert silent == (WITHOUT_NOTES if level == "note" else set())
