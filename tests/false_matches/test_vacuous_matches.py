"""Two agents that agree without doing what the scenario is about."""

import json
import sys

import pytest

from tests.projects import ECHO, HELLO, SOUND, failing

pytestmark = pytest.mark.slow

CRASHES = "import traceback\nask()\ntry: {}['choices']\nexcept KeyError: traceback.print_exc()"
SHELL = "import subprocess\ntools['bash'] = lambda args: subprocess.getoutput(args['command'])\n" + SOUND


@pytest.mark.parametrize("agent", [CRASHES, "ask()\nprint('OK')"])
def test_both_ignore_the_reply(project, agent):
    status, results = project.set_up(agent, agent).results()
    assert (status, results["hello"]["verdict"]) == (3, "inconclusive")
    assert "All is set" not in project("doctor").stdout


def test_an_agent_that_makes_something_else_of_the_reply_says_so_under_expect(judged):
    agent = "print(len(loop()))"
    assert judged(agent, agent, HELLO | {"expect": {"final_text": "6"}})["verdict"] == "match"


def test_a_traceback_that_only_the_candidate_prints_fails(judged):
    result = judged(SOUND, SOUND + CRASHES.replace("ask()", "").replace("import", "\nimport"))
    assert [(each["facet"], each["level"]) for each in result["findings"]] == [("tracebacks", "fail")]


def test_a_pack_scenario_that_the_reference_does_not_live_up_to_is_skipped_and_lets_the_gate_open(project):
    names = ["lifecycle/deny", "conversation/resume", "conversation/plain-answer"]
    project.set_up(SHELL, SHELL, {})
    assert project("pack", "copy", *(f"core/{name}" for name in names)).returncode == 0
    assert sorted((each["verdict"], each["reason"]) for each in project.results()[1].values()) == [
        ("match", None),
        ("skipped", "the reference does not ask before it deletes"),
        ("skipped", "the reference does not resume a conversation"),
    ]
    assert project("gate").returncode == 0


def test_a_premise_never_hides_a_difference(judged):
    scenario = HELLO | {"only_if": {"does": "stream", "streams": True}}
    assert judged(SOUND, "print(loop().upper())", scenario)["verdict"] == "diverged"


def test_a_tool_that_fails_on_both_sides_is_a_warning_and_not_covered(project):
    agent = f"tools['echo'] = lambda args: 'ripgrep execution failed'\n{SOUND}"
    document = json.loads(project.set_up(agent, agent, {"a": ECHO})("run", "--json").stdout)
    assert [each["check"] for each in document["results"][0]["warnings"]] == ["tool_failed"]
    assert "echo" in document["tools_never_called"]
    project.scenario("a", ECHO | {"expect": {"tool_results": ["failed"]}})
    assert project.results()[1]["a"]["warnings"] == []


def test_a_path_that_both_are_refused(judged):
    agent = f"post({{}}, '/fine_tuning')\n{SOUND}"
    result = judged(agent, agent)
    assert (result["verdict"], "/v1/fine_tuning" in result["reason"]) == ("inconclusive", True)
    assert judged(agent, agent, config='[checks]\nunknown_path = "warn"')["verdict"] == "match"


def test_both_run_away(project):
    endless = ECHO | {"model": [ECHO["model"][0] | {"repeat": "forever"}], "max_requests": 4}
    assert "it ran away" in project.set_up(scenarios={"a": endless})("run").stdout


def test_two_terminals_that_only_print_their_usage(project):
    project.set_up(scenarios={"a": {"terminal": [{"capture": "start"}]}})
    command = json.dumps([sys.executable, "-c", "print('usage: agent [-h] PROMPT')"])
    agents = "".join(
        f'[agents.{name}]\ndriver = "terminal"\ncommand = {command}\n' for name in ("old", "new")
    )
    project.config.write_text(f'reference = "old"\ncandidate = "new"\n{agents}')
    result = project.results()[1]["a"]
    assert (result["verdict"], "usage" in (result["reason"] or "")) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("expect", "path"),
    [
        ({"tool_results": ["one"]}, "expect.tool_results[0]"),
        ({"model_saw": ["[one]"]}, "expect.model_saw[0]"),
        ({"model_never_saw": ["secret"]}, "expect.model_never_saw[0]"),
    ],
)
def test_expect_looks_at_what_the_model_was_told(judged, expect, path):
    good, bad = (f"tools['echo'] = lambda args: {text!r}\n{SOUND}" for text in ("[one]", "a secret"))
    scenario = ECHO | {"expect": expect}
    blind = '[compare]\ntool_results = "off"'
    assert judged(good, good, scenario)["verdict"] == "match"
    assert judged(bad, bad, scenario)["verdict"] == "inconclusive"
    assert [at for at, *_ in failing(judged(good, bad, scenario, config=blind))] == [path]
