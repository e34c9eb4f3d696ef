"""A waiver that `parity accept` writes covers one edit at one place."""

import json
import tomllib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from parity import BehaviorTrace, ToolCall
from parity.compare.causes import find_causes
from parity.compare.verdict import judge_traces
from parity.config.project import Rules
from parity.suite.accept import Acceptance


def accepted(reference, candidate):
    """The rules after accepting every cause, as they read from the TOML that is written."""
    causes = find_causes({"": judge_traces(reference, candidate).findings})
    assert causes
    text = "\n".join(line for cause in causes for line in Acceptance(cause, "Meant.").lines)
    rules = Rules.model_validate(tomllib.loads(text))
    assert judge_traces(reference, candidate, rules).verdict == "waived"
    return rules


def told(tool, text):
    return BehaviorTrace(tool_calls=[ToolCall(name=tool, result=text)])


def written(name, text):
    return BehaviorTrace(files={name: {"change": "created", "text": text}})


def sent(service, path, body):
    return BehaviorTrace(
        service_calls=[{"service": service, "sent": {"method": "POST", "path": path, "json": body}}]
    )


def stored(table, row_key, value):
    row = {"change": "changed", "key": {"name": row_key}, "row": {"value": value}}
    return BehaviorTrace(databases={"db": {table: [row]}})


# Each gives a trace in which `owner`, which is a tool, a file or the like, has `value` at `key`.
PLACES = {
    "JSON result": lambda owner, key, value: told(owner, json.dumps({key: value, "n": 1})),
    "nested result": lambda owner, key, value: told(owner, json.dumps({key: {"on": value}})),
    "JSON in prose": lambda owner, key, value: told(
        owner, f"It is so: {json.dumps({key: {'on': value}})} as you see"
    ),
    "Python result": lambda owner, key, value: told(owner, repr({"user": "ann", "team": "red", key: value})),
    "argument": lambda owner, key, value: BehaviorTrace(tool_calls=[ToolCall(name=owner, args={key: value})]),
    "JSON file": lambda owner, key, value: written(
        owner, json.dumps({key: {"on": value, "a": "b"}}, indent=2)
    ),
    "YAML file": lambda owner, key, value: written(owner, f"{key}:\n  size: big\n  on: {value}\n"),
    "YAML line": lambda owner, key, value: written(
        owner,
        f"{key}:\n  size: big\n"
        + "  hidden: yes\n" * (value in (True, 100, 3, "allow", 2, "yes"))
        + "end: 1\n",
    ),
    "INI file": lambda owner, key, value: written(owner, f"[{key}]\nsize = big\non = {value}\n"),
    "prose": lambda owner, key, value: told(owner, f"The whole team said {key} {value} and went home"),
    "service": lambda owner, key, value: sent(owner, "/orders", {key: value}),
    "route": lambda owner, key, value: sent("shop", f"/{owner}/17", {key: value}),
    "MCP tool": lambda owner, key, value: BehaviorTrace(
        service_calls=[{"service": "mcp", "sent": {"tool": f"{owner}_v2", "args": {key: value}}}]
    ),
    "row": stored,
    "schema": lambda owner, key, value: BehaviorTrace(
        tool_schemas={owner: {"parameters": {"properties": {key: {"const": value}}}}}
    ),
}
NAMES = st.sampled_from(["verbose", "approved", "admin", "read", "delete"])
CHANGES = st.sampled_from(
    [(True, False), (100, 900), (3, 300), ("allow", "deny"), (2, "two"), ("yes", "YES")]
)


@settings(max_examples=500)
@given(st.sampled_from(sorted(PLACES)), st.tuples(NAMES, NAMES), st.tuples(NAMES, NAMES), CHANGES)
def test_a_waiver_never_covers_another_key_tool_or_file(kind, place, other, change):
    assume(place != other)
    trace = PLACES[kind]
    rules = accepted(*(trace(*place, value) for value in change))
    assert judge_traces(*(trace(*other, value) for value in change), rules).verdict == "diverged"


def test_an_edit_is_covered_at_its_place_whatever_else_the_value_holds():
    rules = accepted(told("status", '{"verbose": true}'), told("status", '{"verbose": false}'))
    later = [told("status", json.dumps({"user": "ann", "verbose": value})) for value in (True, False)]
    assert judge_traces(*later, rules).verdict == "waived"
    rules = accepted(
        sent("shop", "/v1/orders/17", {"fast": True}), sent("shop", "/v1/orders/17", {"fast": False})
    )
    for path, verdict in (("/v1/orders/42", "waived"), ("/v2/orders/17", "diverged")):
        later = [sent("shop", path, {"fast": value}) for value in (True, False)]
        assert judge_traces(*later, rules).verdict == verdict


def test_a_waiver_reads_as_its_place_and_its_edit():
    findings = judge_traces(
        told("status", '{"verbose": true}'), told("status", '{"verbose": false}')
    ).findings
    [cause] = find_causes({"": findings})
    assert Acceptance(cause, "It is quiet now.").lines == [
        "# The candidate changes verbose in the result of status: true → false.",
        "[[waivers]]",
        'reason = "It is quiet now."',
        "covers = [",
        '  { facet = "tool_results", tool = "status", key = "verbose", old = "true", new = "false" },',
        "]",
    ]


def test_a_consequence_is_covered_only_beside_its_cause():
    calls = [ToolCall(name="write", args={"path": "a.txt"}, result="ok")]
    reference = written("a.txt", "x").model_copy(update={"tool_calls": calls})
    rules = accepted(reference, BehaviorTrace(tool_calls=[], files={}))
    assert judge_traces(reference, BehaviorTrace(tool_calls=calls, files={}), rules).verdict == "diverged"


@settings(max_examples=200)
@given(st.text(max_size=12), st.text(st.characters(), max_size=12), st.text(st.characters(), max_size=12))
def test_any_text_survives_the_way_through_toml(name, reference, candidate):
    traces = told(name, reference), told(name, candidate)
    assume(judge_traces(*traces).verdict == "diverged")
    accepted(*traces)


def test_a_long_value_is_short_in_the_waiver_and_its_end_still_counts():
    text = "a line of the log\n" * 5000
    rules = accepted(written("log", text + "end"), BehaviorTrace(files={}))
    assert len(rules.waivers[0].covers[0].old) < 200
    assert judge_traces(written("log", text + "END"), BehaviorTrace(files={}), rules).verdict == "diverged"


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ({"covers": []}, "lists no edit"),
        ({"consequences": [{"facet": "files"}]}, "lists no edit"),
        ({"covers": [{"facet": "files", "flie": "a"}]}, "unknown key"),
        ({"covers": [{"facet": "files"}], "cause": "0" * 12}, 'has no "cause"'),
    ],
)
def test_a_waiver_that_is_incomplete_is_refused(waiver, message):
    with pytest.raises(ValueError, match=message):
        Rules.model_validate({"waivers": [waiver | {"reason": "Meant."}]})
