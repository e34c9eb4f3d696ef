"""Answering an agent that asks whether it may go on."""

import sys
from typing import get_args

import pytest

from parity.scenario.enums import Family
from parity.scenario.loading import built_in_scenarios
from tests.programs import REPO
from tests.projects import failing, record
from tests.run.drivers.acp.agents import over_acp, phases, record_acp, turns

ASKS = "def turn(): say(permit({}))"


def test_an_agent_on_the_official_library_is_allowed_denied_and_cancelled(tmp_path):
    def turn(answer, *rest):
        write = {"calls": [{"tool": "write", "args": {"path": answer}}]}
        return {"prompt": "Write.", "permissions": [answer], "model": [write, *rest]}

    scenario = {"turns": [turn("allow", {"text": "Yes."}), turn("cancel"), turn("deny", {"text": "No."})]}
    command = [sys.executable, "-m", "tests.run.drivers.acp.official"]

    trace = record(tmp_path, "", scenario, driver="acp", command=command, env={"PYTHONPATH": str(REPO)}).trace

    assert list(trace.files) == ["allow"]
    assert [(end.settle_phase, end.exit_code, end.final_text) for end in trace.endings] == [
        ("completed", None, "Yes."),
        ("interrupted", None, ""),
        ("completed", None, "No."),
    ]
    assert trace.stop_reason == ["end_turn", "cancelled", "end_turn"]
    assert [each["statuses"][-1] for each in trace.tool_updates] == ["completed", "failed", "failed"]
    assert trace.permissions[2] == {
        "turn": 2,
        "kind": "edit",
        "title": "deny",
        "input": {"path": "deny"},
        "content": [],
        "locations": [],
        "options": ["allow_once", "reject_once"],
        "answer": "deny",
    }


def test_answers_select_their_options_in_order_and_then_all_is_denied(tmp_path):
    code = "def turn(): say(' '.join(permit() for _ in range(5)))"
    recording = record_acp(tmp_path, code, turns(["deny_always", "allow", "allow_always", "deny"]))
    assert recording.trace.final_text == "reject_always allow_once allow_always reject_once reject_once"
    assert [each["answer"] for each in recording.trace.permissions][-2:] == ["deny", "deny (unscripted)"]
    assert '"permissions" has no answer' in recording.stderr_tail


def test_an_answer_left_over_is_not_given_in_the_next_turn(tmp_path):
    trace = record_acp(tmp_path, ASKS.format(""), turns(["deny", "allow"], [])).trace
    assert trace.final_text == "reject_once"


def test_an_unscripted_request_with_no_way_to_deny_it_is_not_allowed(tmp_path):
    trace = record_acp(tmp_path, ASKS.format(["allow_once"]), turns([])).trace
    assert trace.final_text == "cancelled"


@pytest.mark.parametrize(
    ("answer", "offered"),
    [
        ("allow", ["allow_always", "reject_once"]),
        ("deny", ["allow_once", "reject_always"]),
        ("deny_always", []),
    ],
)
def test_an_answer_that_is_not_offered_fails_the_turn(tmp_path, answer, offered):
    code = "on_cancel = lambda: None\n" + ASKS.format(offered)
    recording = record_acp(tmp_path, code, turns([answer]))
    assert (recording.trace.settle_phase, recording.trace.final_text) == ("failed", "cancelled")
    assert f'answers "{answer}", but the agent offers only' in recording.stderr_tail


def test_a_cancel_comes_before_its_answer_and_lasts_for_the_turn(tmp_path):
    code = """
    on_cancel = lambda: None
    def turn(): say(f"{permit()} {heard[-1]['method']} {permit()}")
    """
    trace = record_acp(tmp_path, code, turns(["cancel", "allow"], ["allow", "allow"])).trace
    assert [ending.final_text for ending in trace.endings] == [
        "cancelled session/cancel cancelled",
        "allow_once session/prompt allow_once",
    ]
    assert phases(trace) == ["interrupted", "completed"]


def test_a_port_that_stops_asking_diverges(project):
    shows = "def turn():\n update('tool_call', toolCallId='c', title='rm'); {}; say(loop())"
    scenario = {"prompt": "Go.", "permissions": ["allow"], "model": [{"text": "Done."}]}
    old, new = over_acp(shows.format("permit()")), over_acp(shows.format("pass"))
    project.set_up(old, new, {"ask": scenario}, both='driver = "acp"')
    status, results = project.results()
    [(path, asked, absent)] = failing(results["ask"])
    assert (status, path, asked["title"], absent) == (1, "permissions[0]", "rm", None)


def test_two_agents_that_were_never_let_work_do_not_match(project):
    asks = over_acp('def turn():\n    permit(title="x")\n    say(loop())\n')
    status, results = project.set_up(asks, asks, both='driver = "acp"').results()
    assert (status, "does not answer" in results["hello"]["reason"]) == (3, True)


def test_other_permissions_can_be_allowed_and_are_in_the_whole_pack(tmp_path):
    code = "def turn(): say(' '.join(permit() for _ in range(2)))"
    trace = record_acp(tmp_path, code, turns(["deny"]) | {"other_permissions": "allow"}).trace
    assert trace.final_text == "reject_once allow_once"
    assert [each["answer"] for each in trace.permissions] == ["deny", "allow (unscripted)"]
    assert {file.load().other_permissions for file in built_in_scenarios([])} == {"allow"}


@pytest.mark.slow
def test_the_fuzzer_finds_a_denial_that_is_not_heeded(project):
    asks = 'tools = {"count": lambda args: "ran" if permit() %s else "denied"}'
    project.set_up(over_acp(asks % '== "allow_once"'), over_acp(asks % ""), {}, both='driver = "acp"')
    off = [word for family in set(get_args(Family)) - {"approvals"} for word in ("--without", family)]
    done = project("fuzz", "--seed", 1, "--examples", 3, *off)
    [saved] = project.root.glob("scenarios/fuzz/*.yaml")
    assert (done.returncode, "permissions: [deny]" in saved.read_text()) == (1, True)
