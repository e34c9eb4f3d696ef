from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.base import yamltext
from parity.base.errors import ParityError
from parity.base.validation import validate
from parity.compare.facets.shared import Finding
from parity.generate.generator import Generator
from parity.generate.material import Material
from parity.generate.shrinking import smaller
from parity.generate.toolbox import Toolbox
from parity.scenario.model import Scenario
from tests.projects import ECHO, HELLO

COMMANDS = {
    "files": {"a.txt": "a text long enough to shrink"},
    "setup": [["git", "init"], ["git", "add", "."]],
    "probes": {"log": {"command": ["git", "log", "--format=%s"]}},
}


def read(text):
    return validate(Scenario, yamltext.parse(text, "a.yaml")[0], "a.yaml")


def test_commands_need_no_quotes():
    text = (
        "prompt: a\nmodel: []\nsetup: [[sleep, 1], [true]]\nprobes: {log: {command: [git, log, --format=%s]}}"
    )
    assert read(text).setup == [["sleep", "1"], ["true"]]
    assert read(text).probes["log"].command == ["git", "log", "--format=%s"]


@settings(max_examples=30)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
def test_commands_come_back_from_yaml(words):
    scenario = Scenario.model_validate(HELLO | {"setup": [words], "probes": {"a": {"command": words}}})
    assert read(scenario.to_yaml()) == scenario


def test_only_a_scenario_with_commands_has_them_in_its_behaviour():
    assert Scenario.model_validate(HELLO | {"probes": {"a": "a.txt"}}).behaviour() == {
        "turns": [HELLO | {"stdin": []}],
        "files": {},
        "probes": {"a": {"file": "a.txt"}},
        "cap": 100,
    }
    behaviour = Scenario.model_validate(HELLO | COMMANDS).behaviour()
    assert (behaviour["setup"], behaviour["probes"]) == (COMMANDS["setup"], COMMANDS["probes"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"setup": ["git init"]}, "there is no shell"),
        ({"setup": [[]]}, r"setup\[0\]"),
        ({"setup": [["a\0"]]}, "cannot hold NUL"),
        ({"probes": {"a": {"command": "git log"}}}, "there is no shell"),
        ({"probes": {"a": {"jmespath": "a"}}}, 'one of "file" and "command"'),
        ({"probes": {"a": {"file": "a", "command": ["a"]}}}, 'one of "file" and "command"'),
        ({"probes": {"a": {"command": ["a"], "sql": "select 1"}}}, '"sql" needs a "file"'),
    ],
)
def test_a_bad_command_is_refused(keys, words):
    with pytest.raises(ParityError, match=words):
        validate(Scenario, HELLO | keys, "a.yaml")


def test_fuzzing_from_a_scenario_keeps_its_commands_and_the_files_they_may_need():
    base = Scenario.model_validate(ECHO | COMMANDS)
    grown = Generator(Material(Random(), Toolbox([], {}, {})), [base]).plain_calls(0)
    shrunk = list(smaller(grown, Finding(facet="final_text", level="fail", path="final_text"), [2]))
    assert shrunk
    for each in [grown, *shrunk]:
        assert (each.setup, each.probes, each.files) == (base.setup, base.probes, base.files)
