"""Comparing stop reasons, permission requests and tool updates."""

import pytest

from parity.api.trace import BehaviorTrace
from parity.compare.diff import diff
from parity.compare.facets.registry import DEFAULT_LEVELS

DONE = ["pending", "completed"]


def entry(title, **fields):
    return {"turn": 0, "kind": "edit", "title": title, "content": [], "statuses": DONE} | fields


def found(reference, candidate, **levels):
    traces = (
        BehaviorTrace.model_validate({"settle_phase": "completed"} | each) for each in (reference, candidate)
    )
    return [(f.path, f.reference, f.candidate) for f in diff(*traces, DEFAULT_LEVELS | levels).findings]


def paths(*sides, **levels):
    return [path for path, _, _ in found(*sides, **levels)]


@pytest.fixture(params=["permissions", "tool_updates"])
def facet(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("kind", "edit", "delete"),
        ("title", "b", "z"),
        ("statuses", DONE, ["pending", "in_progress", "failed"]),
        ("options", ["allow_always", "allow_once"], ["allow_once", "reject_once"]),
        ("answer", "allow", "deny"),
        ("input", 1, True),
    ],
)
def test_one_changed_field_is_one_finding(facet, name, ours, theirs):
    sides = ({facet: [entry("a"), entry("b") | {name: value}, entry("c")]} for value in (ours, theirs))
    assert found(*sides) == [(f"{facet}[1].{name}", ours, theirs)]


def test_one_extra_entry_is_one_finding(facet):
    few, many = {facet: [entry("b"), entry("c")]}, {facet: [entry("a"), entry("b"), entry("c")]}
    assert found(few, many) == [(f"{facet}[0]", None, entry("a"))]
    assert found(many, few) == [(f"{facet}[0]", entry("a"), None)]


def test_a_title_that_sorts_elsewhere_is_still_the_same_call():
    ours, theirs = [entry("a", content=["1"]), entry("b")], [entry("b"), entry("z", content=["1"])]
    assert found({"tool_updates": ours}, {"tool_updates": theirs}) == [("tool_updates[0].title", "a", "z")]


def test_the_same_entry_in_another_turn_differs(facet):
    assert paths({facet: [entry("a")]}, {facet: [entry("a", turn=1)]})


def test_requests_in_another_order_are_one_finding():
    a, b = entry("a"), entry("b")
    assert found({"permissions": [a, b]}, {"permissions": [b, a]}) == [
        ("permissions[0]", ["a", "b"], ["b", "a"])
    ]


def test_ids_are_paired_one_to_one(facet):
    def side(*numbers):
        return {facet: [entry(f"<UUID:{number}>") for number in numbers]}

    assert paths(side(1, 2), side(2, 3)) == []
    assert paths(side(1, 2), side(1, 1)) == [f"{facet}[1].title"]


def test_entries_of_any_shape_are_compared(facet):
    assert found({facet: ["a", None]}, {facet: [[1], None]}) == [(f"{facet}[0]", "a", [1])]


def test_a_stop_reason_is_compared_for_each_turn():
    sides = ({"stop_reason": [first, "end_turn"]} for first in ("end_turn", "max_tokens"))
    assert found(*sides) == [("stop_reason[0]", "end_turn", "max_tokens")]


def test_a_crash_is_not_restated_unless_it_fails_nothing():
    whole = {"stop_reason": ["end_turn"], "tool_updates": [entry("a", content=["out"]), entry("b")]}
    crashed = {
        "settle_phase": "crashed",
        "stop_reason": [None],
        "tool_updates": [entry("a", statuses=["pending"])],
    }
    assert paths(whole, crashed) == ["settle_phase"]
    assert {"stop_reason[0]", "tool_updates[0].statuses", "tool_updates[1]"} < set(
        paths(whole, crashed, settle_phase="note")
    )


def test_not_asking_is_reported_beside_the_ending_that_it_changed():
    cancelled = {"settle_phase": "interrupted", "permissions": [entry("a")]}
    assert paths(cancelled, {"permissions": []}) == ["settle_phase", "permissions[0]"]


def test_a_missing_call_is_not_restated_but_what_goes_beyond_it_is(facet):
    none = {"tool_calls": [], facet: []}
    one = {"tool_calls": [{"name": "write"}], facet: [entry("a")]}
    assert paths(one, none) == ["tool_calls[0]"]
    assert paths(one, none, tool_calls="off") == [f"{facet}[0]"]
    assert f"{facet}[1]" in paths(one | {facet: [entry("a"), entry("b")]}, none)


def test_the_same_two_values_are_reported_once():
    def side(text):
        shown = entry(f"Run {text}")
        calls = [{"name": "run", "result": text}]
        return {"tool_calls": calls, "permissions": [shown], "tool_updates": [shown | {"content": [text]}]}

    assert paths(side("a"), side("b")) == ["permissions[0].title", "tool_calls[0].result"]
    assert paths(side("a"), side("b"), permissions="note", tool_results="note")[:2] == [
        "tool_updates[0].content[0]",
        "tool_updates[0].title",
    ]
