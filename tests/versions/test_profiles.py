"""`profile`, and an agent with two modes. `benchmarks/profiles.py` starts the programs themselves."""

import json
import sys

import pytest

from parity.base.errors import ParityError
from parity.config.profiles import profile_masks, profile_names
from parity.config.project import load_project
from tests.programs import require_program
from tests.projects import HELLO, SOUND

FIVE_LINES = """reference = "app@1.0.0"
candidate = "app@latest"
scenarios = ["pack:quick"]
[agents.app]
profile = {}
"""


def config(project, name, more=""):
    project.config.write_text(FIVE_LINES.format(json.dumps(name)) + more)
    return load_project(project.root).config


@pytest.mark.parametrize("name", profile_names())
def test_five_lines_describe_two_releases_in_the_sandbox(project, name):
    assert [(each.has_source, each.wants_sandbox) for each in config(project, name).pair] == [
        (True, True)
    ] * 2


def test_own_keys_and_masks_are_added_to_those_of_the_profile(project):
    loaded = config(project, "gemini-cli", 'timeout = 7\nenv.A = "1"\n[[masks]]\npattern = "mine"\n')
    agent = loaded.agents["app"]
    assert (agent.timeout, agent.env["A"], agent.env["GEMINI_CLI_NO_RELAUNCH"]) == (7, "1", "true")
    assert (loaded.masks[:-1], loaded.masks[-1].pattern) == (profile_masks("gemini-cli"), "mine")


def test_own_commands_leave_no_mode_that_starts_the_profiles_program(project):
    own = 'command = ["{install}/fork"]\nresume = ["{install}/fork", "--again"]'
    assert config(project, "gemini-cli", own).agents["app"].terminal is None


def test_the_terminal_driver_takes_the_command_of_that_mode(project):
    agent = config(project, "gemini-cli", 'driver = "terminal"').agents["app"]
    assert (agent.command, agent.resume) == (["{install}/node_modules/.bin/gemini"], None)


@pytest.mark.parametrize(
    ("name", "more", "error"),
    [
        ("../gemini-cli", "", 'there is no "../gemini-cli". There are aider, claude-code'),
        (["pi"], "", "agents.app.profile: there is no"),
        ("pi", 'like = "other"\n[agents.other]\ncommand = ["x"]', 'give "like" or "profile", not both'),
        ("pi", 'terminal = ["pi"]', '"terminal" must use {install}'),
    ],
)
def test_mistakes_are_named(project, name, more, error):
    with pytest.raises(ParityError, match=error):
        config(project, name, more)


def test_only_the_users_masks_are_called_unused(project):
    project.set_up(config='[agents.spare]\nprofile = "codex"\n[[masks]]\npattern = "mine"\n')
    assert [mask["pattern"] for mask in json.loads(project("run", "--json").stdout)["unused_masks"]] == [
        "mine"
    ]


def test_each_scenario_is_played_in_the_mode_that_it_is_for(project):
    require_program("tmux")
    screen = "if not prompt:\n    print('ready %s'); input(); sys.exit()\n"
    look = {"terminal": [{"wait": "ready"}, {"capture": "start"}]}
    project.set_up(screen % "one" + SOUND, screen % "two" + SOUND, {"hello": HELLO, "look": look})
    text = project.config.read_text()
    for name in ("old", "new"):
        command = json.dumps([sys.executable, "-S", f"{{root}}/{name}.py"])
        text = text.replace(f"[agents.{name}]", f"[agents.{name}]\nterminal = {command}\nstdin = 'unused'")
    project.config.write_text(text)
    results = project.results()[1]
    assert (results["hello"]["verdict"], results["look"]["verdict"]) == ("match", "diverged")
    assert {finding["facet"] for finding in results["look"]["findings"]} == {"screens"}
