"""What must hold for every way of driving an agent."""

import asyncio
import importlib
import pkgutil
import tempfile

import pytest

from parity.compare.diff import diff
from parity.compare.facets.registry import DEFAULT_LEVELS
from parity.run import drivers
from parity.run.drivers.base import Driver
from parity.run.drivers.function import Function
from parity.scenario.model import Scenario
from tests.run.drivers.ways import TYPED, WAYS, answers, browser, headless, typed_in

pytestmark = pytest.mark.slow


def call(tool, **args):
    return {"calls": [{"tool": tool, "args": args}]}


WORK = {
    "files": {"a.txt": "é\r\n"},
    "prompt": "Work.",
    "model": [
        call("read", path="a.txt"),
        call("write", path="b.txt", text="new"),
        call("where"),
        {"text": "Done."},
    ],
}


@pytest.fixture(params=WAYS, ids=lambda way: way.__name__)
def way(request):
    return request.param


@pytest.fixture
def play(way, tmp_path):
    def play(scenario, **settings):
        return run(way(tmp_path, **settings), typed_in(scenario, way) if way in TYPED else scenario)

    return play


def run(runner, scenario):
    runner.check()
    scenario = Scenario.model_validate(scenario)
    assert runner.why_not(scenario) is None
    return asyncio.run(runner.run(scenario)).trace


def test_every_driver_is_held_to_the_contract():
    for module in pkgutil.iter_modules(drivers.__path__):
        importlib.import_module(f"{drivers.__name__}.{module.name}")
    assert set(Driver.__subclasses__()) == set(WAYS.values())


def test_it_is_driven_as_named(way, tmp_path):
    assert type(way(tmp_path).driver) is WAYS[way]


def test_calls_results_and_files_are_traced_with_the_runs_places_masked(play):
    trace = play(WORK)
    assert [(each.name, each.result) for each in trace.tool_calls] == [
        ("read", "é\n"),
        ("write", "3"),
        ("where", "<WORKSPACE> http://127.0.0.1:<PORT>"),
    ]
    assert {path: file.text for path, file in trace.files.items()} == {"b.txt": "new"}
    assert (trace.settle_phase, answers(trace)) == ("completed", ["Done."])


def test_the_lines_of_a_program_are_traced(way, tmp_path):
    scenario = Scenario.model_validate(typed_in(WORK, way) if way in TYPED else WORK)
    runner = way(tmp_path)
    if WAYS[way] is Function:
        assert asyncio.run(runner.run(scenario)).hits is None
        return
    # Python with -S loads no tracer.
    runner.agent.command.remove("-S")
    hits = asyncio.run(runner.run(scenario)).hits
    program = tmp_path / "agent.py"
    lines = program.read_text().splitlines()
    entered = [lines[abs(line) - 1].partition(" =")[0] for line in hits.python[str(program)].entered]
    assert {'tools["read"]', 'tools["write"]'} <= set(entered)
    assert 'tools["hang"]' not in entered


def test_two_runs_give_the_same_bytes_and_match_a_headless_run(way, play, tmp_path):
    first = play(WORK)
    assert first.to_json() == play(WORK).to_json()
    # A typed session has no final text, and is closed rather than left to exit.
    levels = DEFAULT_LEVELS | ({"final_text": "off", "exit_code": "off"} if way in TYPED else {})
    assert diff(run(headless(tmp_path), WORK), first, levels).findings == []


def test_turns_share_a_workspace(way, play):
    turns = [
        {"prompt": "Write.", "model": [call("write", path="b.txt", text="kept"), {"text": "One."}]},
        {"prompt": "Read.", "model": [call("read", path="b.txt"), {"text": "Two."}]},
    ]
    trace = play({"turns": turns})
    assert [request.turn for request in trace.requests] == ([0] * 4 if way in TYPED else [0, 0, 1, 1])
    assert trace.tool_calls[-1].result == "kept"
    assert answers(trace) == ["One.", "Two."]


def test_tools_are_mapped_both_ways(play):
    tools = {"cat": {"name": "read", "args": {"path": "{file}"}}}
    trace = play(WORK | {"model": [call("cat", file="a.txt"), {"text": "Done."}]}, tools=tools)
    assert [(each.name, each.args, each.result) for each in trace.tool_calls] == [
        ("cat", '{"file":"a.txt"}', "é\n")
    ]


@pytest.mark.parametrize(
    ("steps", "phase"),
    [([{"status": 500}], "failed"), ([call("where")], "runaway"), ([call("hang")], "timeout")],
)
def test_a_run_that_goes_wrong_says_how_and_leaves_no_folder(way, play, steps, phase, tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    if way is browser:
        # The browser serves the whole process, so its own folders stay.
        play(WORK)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    trace = play(
        {"prompt": "Go.", "model": steps}, timeout=(3 if way is browser else 1) if phase == "timeout" else 60
    )
    assert (trace.settle_phase, answers(trace)) == (phase, [""])
    assert list((tmp_path / "temp").iterdir()) == []


def test_an_interrupt_ends_the_turn_or_is_refused_beforehand(way, play, tmp_path):
    scenario = {"prompt": "Go.", "model": [{"interrupt": "sigint"}]}
    if way.__name__ == "function":
        assert "cannot be interrupted" in way(tmp_path).why_not(Scenario(**scenario))
    elif way is browser:
        assert "cannot be interrupted" in way(tmp_path).why_not(Scenario(**typed_in(scenario, way)))
    else:
        assert play(scenario).settle_phase == "interrupted"
