"""What a person or a coding agent reads after a run."""

import json
import shlex

import pytest

from tests.projects import ECHO, HELLO, SOUND

pytestmark = pytest.mark.slow

CRASHING = "def echo(args):\n    return args['txet']\ntools['echo'] = echo\n" + SOUND
SLEEPING = (
    "import time\nprint('Trust this folder?', flush=True)\ntools['echo'] = lambda args: time.sleep(60)\n"
    + SOUND
)


def test_a_brief_cause_has_all_that_a_fix_needs_in_few_bytes(varied):
    done = varied("judge", "--brief", "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["verdict"], [each["id"] for each in document["causes"]]) == (
        1,
        "fail",
        varied.ids,
    )
    [cause] = [each for each in document["causes"] if each["id"] == varied.id_of("Result")]
    assert cause["input"] == f'echo {{"text":"{cause["reference"]}"}}'
    assert cause["candidate"] == "Result: " + cause["reference"]
    assert max(len(json.dumps(each, ensure_ascii=False)) for each in document["causes"]) < 800
    assert {each["verdict"] for each in document["not_judged"]} == {"flaky", "inconclusive", "skipped"}
    text = varied("judge", "--brief").stdout
    assert all(str(value) in text for each in document["causes"] for value in each.values())


def test_a_crash_comes_with_its_input_its_stack_and_a_command_that_shows_it_again(project):
    project.set_up(SOUND, CRASHING, {"echo": ECHO, "hello": HELLO})
    [cause] = json.loads(project("run", "--brief", "--json").stdout)["causes"]
    assert (cause["input"].startswith("echo {"), cause["failure"][-1]) == (True, "new: KeyError: 'txet'")
    assert any("in echo" in line for line in cause["failure"])
    again = project(*shlex.split(cause["rerun"])[1:])
    assert (again.returncode, f"id: {cause['id']}" in again.stdout) == (1, True)


def test_a_timeout_names_its_limit_what_hung_and_what_was_on_stdout(project):
    printed = project.set_up(SLEEPING, SLEEPING, {"echo": ECHO}, both="timeout = 2")("run").stdout
    assert "Both agents were stopped after 2 s, at this reply: echo {" in printed
    assert "stdout: Trust this folder?" in printed


def test_where_both_failed_the_last_reply_is_shown_and_like_scenarios_are_only_named(project):
    printed = project.set_up(CRASHING, CRASHING, dict.fromkeys("abc", ECHO))("run").stdout
    assert printed.count("The last reply to old was: echo {") == 1
    assert "Likewise: b, c" in printed


def test_many_matches_are_only_counted(project):
    printed = project.set_up(scenarios={f"greeting-{number}": HELLO for number in range(6)})("run").stdout
    assert ("6 scenarios" in printed, "greeting" in printed) == (True, False)


def test_the_skill_goes_where_the_coding_agent_looks_and_overwrites_nothing(project):
    assert project("init", "--skill").returncode == 0
    assert project("init", "--skill").returncode == 2
    (project.root / "CLAUDE.md").touch()
    assert project("init", "--skill").returncode == 0
    written = sorted(
        str(path.relative_to(project.root)) for path in project.root.rglob("*.*") if path.is_file()
    )
    assert written == [".agents/skills/parity/SKILL.md", ".claude/skills/parity/SKILL.md", "CLAUDE.md"]
