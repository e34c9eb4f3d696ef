import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from parity import BehaviorTrace, compare_traces
from parity.compare.diff import diff
from parity.report.excerpt import finding_lines
from tests.trace.strategies import VOLATILE, at, documents, places, traces, with_value

pytestmark = pytest.mark.slow


def findings(a, b):
    found = diff(a.normalize(), b.normalize()).findings
    for line in (line for finding in found for line in finding_lines(finding, "a", "b")):
        assert line.isprintable()
    return found


def build(document):
    try:
        return BehaviorTrace.model_validate(document)
    except ValidationError:
        assume(False)


@given(traces)
def test_normalizing_twice_is_normalizing_once(trace):
    once = trace.normalize()
    assert once.normalize().to_json() == once.to_json()
    assert BehaviorTrace.from_json(once.to_json()).normalize() == once


@given(traces)
def test_a_trace_equals_itself_after_a_round_trip(trace):
    again = BehaviorTrace.from_json(trace.to_json().encode("utf-8"))
    assert again == trace
    assert hash(again) == hash(trace)
    assert findings(trace, again) == []
    assert compare_traces(trace, again).findings == []


@given(traces)
def test_other_parsers_read_a_trace(trace):
    assert json.loads(trace.to_json())["schema"] == 1


@settings(max_examples=settings().max_examples * 2)
@given(documents(), st.data())
def test_any_change_to_a_steady_value_is_a_finding(document, data):
    leaves = [path for path in places(document) if type(at(document, path)) in (str, int, bool)]
    path = data.draw(st.sampled_from(leaves))
    old = at(document, path)
    if isinstance(old, bool):
        new = not old
    elif isinstance(old, int):
        new = old + 1
    else:
        new = old + " changed"
    assert findings(build(document), build(with_value(document, path, new)))


@st.composite
def near_pairs(draw):
    """Two documents that are often equal and otherwise close, since distant ones prove little."""
    a = b = draw(documents())
    for _ in range(draw(st.integers(1, 2))):
        path = draw(st.sampled_from([path for path in places(b) if path]))
        old = at(b, path)
        if isinstance(old, list):
            new = draw(st.permutations(old) | st.just(old[1:]) | st.just(old + old[:1]))
        elif isinstance(old, str):
            swaps = [old.replace(x, y) for x in VOLATILE for y in VOLATILE if x in old]
            new = draw(st.sampled_from([*swaps, old.replace(" ", ""), old + " ", "a"]))
        elif isinstance(old, dict):
            new = dict(reversed(old.items()))
        else:
            new = draw(st.sampled_from([0, 1, 1.0, 2, True, False]))
        b = with_value(b, path, new)
    return build(a), build(b)


@settings(max_examples=settings().max_examples * 3)
@given(near_pairs())
def test_there_is_no_finding_exactly_when_the_normalized_traces_are_equal(pair):
    a, b = pair
    assume(None not in (b.exit_code, b.session_node_count, b.settle_phase))
    assert (findings(a, b) == []) == (a.normalize() == b.normalize())
    assert (findings(b, a) == []) == (a.normalize() == b.normalize())
