"""What is left untested keeps `run`, the gate, reports and pytest from passing, all alike."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.projects import ECHO, HELLO

pytestmark = pytest.mark.slow

READ = {
    "prompt": "Read.",
    "files": {"a.txt": "one"},
    "model": [{"calls": [{"tool": "read", "args": {"path": "a.txt"}}]}, {"text": "Done."}],
}
SCREEN = {"terminal": [{"capture": "start"}]}
OWN_TOOL = """
tools = {"get_order": lambda args: %r}
schemas["get_order"] = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
print(loop())
"""


def breaks(*names, result="Error: no key"):
    return f"tools |= dict.fromkeys({names!r}, lambda args: {result!r})\nprint(loop())"


def outcomes(project):
    """The exit status of `run` and of the gate, whether pytest passes, and the errors in JUnit's report."""
    plugin = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "parity", "--parity"],
        cwd=project.root,
        env={"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        check=False,
    )
    gate, run, judge = (project(command).returncode for command in ("gate", "run", "judge"))
    project("report")
    junit = ElementTree.parse(project.root / "reports/junit.xml").getroot()
    holds = "Parity holds" in (project.root / "PARITY_REPORT.md").read_text()
    return {run, gate, judge}, {plugin.returncode == 0, junit.get("errors") == "0", holds}


OPEN = ({0}, {True})
UNKNOWN = ({3}, {False})


def test_every_tool_broken_on_both_sides_is_no_pass(project):
    code = breaks("echo", "read")
    project.set_up(code, code, {"hello": HELLO, "echo": ECHO, "read": READ})
    assert outcomes(project) == UNKNOWN
    assert "No tool worked" in project("judge").stdout
    project.paste('[checks]\ntool_failed = "warn"')
    assert project("gate").returncode == 0


def test_one_broken_tool_among_others_only_warns(project):
    project.set_up(breaks("echo"), breaks("echo"), {"echo": ECHO, "read": READ})
    assert outcomes(project) == OPEN


@pytest.mark.parametrize(
    ("result", "keys", "status"),
    [
        ("An error occurred while running the tool. Please try again.", {}, 3),
        ("ModuleNotFoundError: No module named 'db'", {}, 3),
        ('{"error": "no key"}', {}, 3),
        ('{"error": null, "value": 1}', {}, 0),
        ("Error: no key", {"tags": ["failure"]}, 0),
        ("Error: no key", {"expect": {"tool_results": ["no key"]}}, 0),
    ],
)
def test_only_a_failure_that_is_not_meant_counts(project, result, keys, status):
    code = breaks("echo", result=result)
    assert project.set_up(code, code, {"echo": ECHO | keys}).results()[0] == status


def test_the_pack_shows_broken_tools_but_one_refusal_of_made_up_arguments_does_not(project):
    code = OWN_TOOL % "Error: no such order"
    names = ["core/calls/two-in-one-reply", "core/calls/text-beside-call", "core/loop/unknown-tool"]
    top = f"scenarios = {json.dumps([f'pack:{name}' for name in names])}"
    project.set_up(code, code, {}, '[fuzz]\nallow = ["*"]', top=top, both="sandbox = false")
    assert (project("gate").returncode, project.results(names[0])[0]) == (3, 0)


def test_tools_that_break_are_a_regression_unless_they_were_broken_before(project, tmp_path):
    project.set_up(scenarios={"echo": ECHO})
    (tmp_path / "sound.json").write_text(project("run", "--json").stdout)
    project.set_up(breaks("echo"), breaks("echo"), {"echo": ECHO})
    (tmp_path / "broken.json").write_text(project("run", "--json").stdout)
    statuses = [
        project("gate", "--no-regressions-since", tmp_path / name).returncode
        for name in ("sound.json", "broken.json")
    ]
    assert statuses == [3, 0]


def test_a_shard_is_not_blamed_for_tools_that_another_shard_tries(project):
    project.set_up(breaks("echo"), breaks("echo"), {"echo": ECHO, "read": READ})
    assert [project("run", "--shard", shard).returncode for shard in ("1/2", "2/2")] == [0, 0]


def test_a_scenario_that_cannot_run_here_is_no_pass_until_it_is_allowed(project):
    project.set_up(scenarios={"hello": HELLO, "screen": SCREEN})
    assert outcomes(project) == UNKNOWN
    assert "allow_skips" in project("judge").stdout
    project.paste('[gate]\nallow_skips = ["screen"]')
    assert outcomes(project) == OPEN


def test_a_built_in_scenario_is_a_gap_for_want_of_a_program_and_not_for_another_kind_of_agent(project):
    stdin = HELLO | {"origin": "built-in", "stdin": ["y"]}
    project.set_up(
        scenarios={"screen": SCREEN | {"origin": "built-in"}, "stdin": stdin},
        both='driver = "terminal"\nsandbox = false',
    )
    project.config.write_text(project.config.read_text().replace(', "{prompt}"', ""))
    _, results = project.results(env={"PATH": str(project.root), "PARITY_REQUIRE_ALL": "0"})
    assert "tmux" in results["screen"]["reason"]
    assert {name: each["skip"] for name, each in results.items()} == {
        "screen": None,
        "stdin": "does not apply",
    }


def test_a_built_in_scenario_that_does_not_apply_blocks_nothing(project):
    names = ["core/conversation/plain-answer", "core/files/edit-crlf", "core/lifecycle/approve"]
    top = f"scenarios = {json.dumps([f'pack:{name}' for name in names])}"
    milestone = '[[milestones]]\nid = "M1"\nscenarios = ["core/*"]'
    project.set_up(scenarios={}, config=milestone, top=top, both="sandbox = false")
    assert outcomes(project) == OPEN
    assert [each["skip"] for each in project.results()[1].values()] == [None, *["does not apply"] * 2]
    assert "green" in (project.root / "PARITY_REPORT.md").read_text()
    # On their own they show nothing.
    assert project.results(*names[1:])[0] == 3


@pytest.mark.parametrize(
    ("name", "code", "reason", "holds"),
    [
        ("core/files/read", "tool_lacking", "the reference does not offer read", True),
        ("core/lifecycle/deny", "cannot_drive", 'new is a service, so it cannot be given "stdin"', True),
        ("core/files/read", "cannot_drive", "redis-server is not installed", False),
        ("mine", "tool_lacking", "the reference does not offer read", False),
        ("listed", "tool_lacking", "the reference does not offer read", True),
    ],
)
def test_results_of_an_earlier_release_tell_their_skips_apart(project, name, code, reason, holds):
    project.set_up(config='[gate]\nallow_skips = ["listed"]')
    skipped = {"scenario": name, "verdict": "skipped", "reason_code": code, "reason": reason}
    path = project.root / "earlier.json"
    path.write_text(json.dumps({"results": [{"scenario": "hello", "verdict": "match"}, skipped]}))
    project("report", path)
    assert ("Parity holds" in (project.root / "PARITY_REPORT.md").read_text()) == holds
