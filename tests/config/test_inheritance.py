"""An agent that takes the keys of another with `like`."""

import pytest

from parity.base.errors import ParityError
from parity.config.project import load_project

BASE = """
reference = "app@v1"
candidate = "app"
[agents.app]
git = "{root}"
build = [["make"]]
command = ["{install}/app", "{prompt}"]
resume = ["{install}/app", "--again", "{prompt}"]
env = { A = "1", B = "1" }
tools.read = { name = "cat", args = { file = "{path}" } }
"""


def agents(project, more):
    project.config.write_text(BASE + more)
    return load_project(project.root).config.agents


def test_tables_are_added_to_and_other_keys_are_replaced(project):
    more = """
    [agents.last]
    like = "next"
    timeout = 5
    [agents.next]
    like = "app"
    env.B = "2"
    tools.read = "view"
    command = ["{install}/next"]
    resume = ["{install}/next", "--again"]
    """
    last = agents(project, more)["last"]
    assert (last.env, last.command, last.timeout) == ({"A": "1", "B": "2"}, ["{install}/next"], 5)
    assert (last.tools["read"].name, last.tools["read"].args, last.build) == ("view", {}, [["make"]])


def test_another_driver_or_source_leaves_behind_what_it_cannot_use(project):
    screen = agents(project, '[agents.screen]\nlike = "app"\ndriver = "terminal"\nnpm = ["app@{version}"]')[
        "screen"
    ]
    assert (screen.resume, screen.git, screen.build) == (None, None, [])


def test_one_version_may_have_keys_of_its_own(project):
    found = agents(project, '[agents."app@v1"]\nlike = "app"\nenv.A = "old"')
    assert (found["app@v1"].env["A"], found["app"].env["A"]) == ("old", "1")


def test_a_name_with_an_at_sign_and_no_source_is_only_a_name(project):
    project.set_up()
    project.config.write_text(
        project.config.read_text().replace('"old"', '"o@1"').replace(".old]", '."o@1"]')
    )
    assert project("run").returncode == 0


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('[agents.b]\nlike = "ap"', 'agents.b.like: there is no agent "ap". Did you mean "app"?'),
        ('[agents.b]\nlike = "app"\ncommand = ["{install}/b"]', 'agents.b: it has its own "command", so'),
        ("[agents.b]\nlike = [1]", "agents.b.like: there is no agent"),
        ('[agents.b]\nlike = "c"\n[agents.c]\nlike = "b"', "in a circle: b, c, b"),
        ('[agents]\nc = 1\nb = { like = "c" }', "agents.c: expected keys and values"),
    ],
)
def test_a_wrong_like_is_named(project, more, words):
    with pytest.raises(ParityError) as refusal:
        agents(project, more)
    assert words in str(refusal.value)
