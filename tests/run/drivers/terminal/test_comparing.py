import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import parity
from parity.api.trace import BehaviorTrace
from parity.base.errors import ParityError
from parity.compare.diff import diff
from parity.compare.edits import edits_of
from parity.compare.noise import mark_flaky
from parity.compare.verdict import judge_traces
from parity.model.conversation import Item
from parity.report.excerpt import finding_lines
from parity.run.observe.added_context import ContextSplitter, typed_prompts
from tests.run.drivers.terminal.tuis import screen, trace_of


def paths(one, other):
    return [finding.path for finding in diff(one, other).findings]


@given(st.lists(st.text("ab ─¤", min_size=9, max_size=9), min_size=1, max_size=4), st.data())
def test_any_one_changed_cell_is_found_where_it_is(rows, data):
    y, x = data.draw(st.integers(0, len(rows) - 1)), data.draw(st.integers(0, 8))
    for cell, path in (("Z", "screens.a"), (f"\x1b[41m{rows[y][x]}\x1b[m", "screens.a.style")):
        changed = [*rows[:y], rows[y][:x] + cell + rows[y][x + 1 :], *rows[y + 1 :]]
        [finding] = diff(trace_of(a="\n".join(rows)), trace_of(a="\n".join(changed))).findings
        assert (finding.path, finding.summary) == (path, f"1 cell, at row {y + 1}, column {x + 1}")


def test_glyphs_style_size_and_captures_are_separate_findings():
    assert paths(trace_of(a="x \x1b[1my"), trace_of(a="z y")) == ["screens.a", "screens.a.style"]
    assert paths(trace_of(a="x"), trace_of(a=screen("x", 50))) == ["screens.a.size"]
    assert paths(trace_of(a="x", b="y"), trace_of(a="x")) == ["screens.b"]


def test_a_stop_stands_for_the_captures_after_it():
    stopped = trace_of(a=screen("oops", stopped_at='wait "x"'))
    assert paths(trace_of(a="x", b="y"), stopped) == ["screens.a.stopped"]


def test_both_screens_are_shown_with_marks_under_the_cells():
    [finding] = diff(trace_of(a="top\n漢 > go"), trace_of(a="top\n漢 $ go")).findings
    assert finding_lines(finding, "old", "new") == [
        "  screens.a  (1 cell, at row 2, column 4)",
        "    old  漢 > go",
        "    new  漢 $ go",
        *(
            line
            for name, sign in (("old", ">"), ("new", "$"))
            for line in (f"      ┌─ {name}", "    1 │top", f"    2 │漢 {sign} go", "      ╎   ^", "      └─")
        ),
    ]


def test_a_fault_that_stays_on_the_screen_has_one_cause():
    ours, theirs = trace_of(a="> a", b="hi\n> b", c="> c"), trace_of(a="$ a", b="hi\n$ b", c="> d")
    first, second, third = (edits_of(each)[0].cause for each in diff(ours, theirs).findings)
    assert first == second != third


@pytest.mark.parametrize(("theirs", "flaky"), [("\x1b[33ma\x1b[mb", True), ("\x1b[33mab", False)])
def test_a_colour_is_flaky_only_in_the_cells_where_the_reference_varies(theirs, flaky):
    ours, again, theirs = (trace_of(a=each) for each in ("\x1b[31ma\x1b[mb", "\x1b[32ma\x1b[mb", theirs))
    [finding], _ = mark_flaky(diff(ours, theirs).findings, ours, again, theirs, diff)
    assert finding.flaky == flaky


def test_screens_are_evidence_without_a_request():
    trace = BehaviorTrace.from_json(trace_of(a="\x1b[1mmenu").to_json())
    assert judge_traces(trace, trace_of(a="\x1b[1mmenu")).verdict == "match"
    parity.assert_eq(trace, trace)


@pytest.mark.parametrize(
    "trace",
    [
        trace_of(a=""),
        trace_of(a="¤¤"),
        trace_of(a=screen("x", stopped_at='wait "y"')),
        trace_of(a=screen("x", unsettled=[1])),
        trace_of("failed", a="Traceback"),
    ],
)
def test_equal_screens_that_prove_nothing_do_not_match(trace):
    assert judge_traces(trace, trace).verdict == "inconclusive"
    with pytest.raises(AssertionError, match="prove nothing"):
        parity.assert_eq(trace, trace)


@pytest.mark.parametrize("styles", [{"9": "1 bold"}, {"1": "0 bold"}, {"1": "1 fg=url(x)"}, {"1": "1 shiny"}])
def test_a_stored_style_that_cannot_be_read_is_an_error(styles):
    text = json.dumps(
        trace_of().to_document() | {"screens": {"a": {"rows": 6, "lines": ["x"], "styles": styles}}}
    )
    with pytest.raises(ParityError, match=r"screens\.a"):
        BehaviorTrace.from_json(text)


def test_each_typed_prompt_is_conversation_and_what_comes_beside_it_is_context():
    first = [Item("user", "Today is Monday."), Item("user", "Say hi.")]
    second = [*first, Item("assistant", "Hi."), Item("user", "Open files: any"), Item("user", "again")]
    prompts, turns = typed_prompts(["/help", "Say hi.", "y", "again"], [first, second])
    splitter = ContextSplitter(prompts, ["Hi."])
    *_, (conversation, context) = (splitter.split(*each) for each in zip([first, second], turns, strict=True))
    assert [item.text for item in conversation] == ["Say hi.", "Hi.", "again"]
    assert [each.text for each in context] == ["Today is Monday.", "Open files: any"]
