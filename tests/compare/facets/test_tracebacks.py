"""A traceback that is new fails, wherever in stderr it stands, and its wording does not count."""

import subprocess
import sys
from functools import cache

import pytest

from parity import BehaviorTrace
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared.facet import Launch
from parity.compare.facets.tracebacks import printed_errors
from parity.compare.verdict import judge_traces


@cache
def stderr_of(code):
    return subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True).stderr


def trace(*turns, exit_code=0):
    launches = [Launch("completed", 0, "", stderr) for stderr in turns]
    tracebacks = FACETS["tracebacks"].observe(launches)
    return BehaviorTrace(tracebacks=tracebacks, printed_errors=printed_errors(launches), exit_code=exit_code)


def levels(ours, theirs):
    return [each.level for each in judge_traces(ours, theirs).findings if each.facet == "tracebacks"]


KEY = "{}['error']"
VALUE = "int('x')"
NODE = "Error: 401\n    at ask (file:///agent.mjs:3:9)\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([], [KEY], ["fail"]),
        ([], ["raise ExceptionGroup('tasks', [KeyError(1)])"], ["fail"]),
        ([], [KEY, "import sys; print('debug\\n' * 9000, file=sys.stderr)"], ["fail"]),
        ([VALUE], [KEY], ["fail"]),
        ([VALUE], [KEY, VALUE], ["fail"]),
        ([KEY], [], ["note"]),
        ([VALUE], ["int('other')"], []),
        (["raise BrokenPipeError(32, 'x')"], ["raise ConnectionResetError(104, 'x')"], []),
        (["raise ConnectionResetError(104, 'x')"], ["raise BrokenPipeError(32, 'x')"], []),
        ([VALUE], ["raise BrokenPipeError(32, 'x')"], ["fail"]),
        ([VALUE], [f"try: {KEY}\nexcept KeyError: {VALUE}"], []),
    ],
)
def test_python(ours, theirs, expected):
    assert levels(*(trace("".join(map(stderr_of, each))) for each in (ours, theirs))) == expected


def test_two_runtimes_are_compared_by_the_turns_in_which_they_print_one():
    assert levels(trace(stderr_of(KEY), ""), trace(NODE, "")) == []
    assert levels(trace(stderr_of(KEY), ""), trace(NODE, NODE)) == ["fail"]


def test_it_is_a_note_beside_another_exit_status():
    assert levels(trace(""), trace(NODE, exit_code=1)) == ["note"]


def test_an_older_baseline_is_not_held_to_a_traceback_that_it_could_not_see():
    baseline = BehaviorTrace(tracebacks=[], exit_code=0, normalized=2)
    assert levels(baseline, trace(NODE)) == []
    assert levels(baseline, trace("Type" + NODE)) == ["fail"]
