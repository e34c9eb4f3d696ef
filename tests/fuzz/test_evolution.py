"""Whole campaigns on two copies of a shop, whose change only one exact value shows."""

import json

import pytest
from click.testing import CliRunner

from parity.cli import main
from parity.scenario.loading import ScenarioFile
from tests.coverage.shops import RUNTIMES, both_runtimes, edited, set_up
from tests.programs import require_sandbox
from tests.projects import writable

pytestmark = pytest.mark.slow

SCHEMA = '{"properties": {"amount": {"type": "integer"}}, "required": ["amount"]}'
ONLY_REFUND = {
    "python": [(", cancel=shop.cancel, hang=shop.hang)", f")\nmini.schemas['refund'] = {SCHEMA}")],
    "node": [("{ refund, cancel, hang }", "{ refund }"), ("parameters: {}", f"parameters: {SCHEMA}")],
}
FAMILIES = ("http", "cuts", "interrupts", "turns", "framing", "near-misses", "loop", "reasoning", "text")


@pytest.fixture
def fuzz(project, monkeypatch):
    require_sandbox()
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("parity.fuzz.evolution.OPENING_EXAMPLES", 2)
    monkeypatch.setattr("parity.fuzz.search._SHORTEST_DISTANCE", 2)

    def run(runtime, edit, *words, both=""):
        files, program, suffix = RUNTIMES[runtime]
        old = edited(files, *ONLY_REFUND[runtime])
        set_up(project, old, edited(old, edit), [program, f"{{dir}}/agent{suffix}"], {}, both)
        without = [word for family in FAMILIES for word in ("--without", family)]
        done = CliRunner().invoke(main, ["fuzz", "--json", *without, *words], catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout)

    return run


@both_runtimes
def test_a_limit_that_moved_by_one_is_found(project, fuzz, runtime):
    status, document = fuzz(runtime, ("amount > LIMIT", "amount >= LIMIT"), "--seed", "1", "--examples", "30")
    assert status == 1
    scenario = ScenarioFile("", project.root / document["results"][0]["file"]).load()
    assert [call.args for call in scenario.calls] == [{"amount": 500}]
    assert document["coverage"]["changed_lines"]["not_run"] == []


def test_the_corpus_lasts_and_only_under_the_same_limits(project, fuzz, tmp_path):
    edit = ('"needs approval"', '"needs" + " approval"')
    _, first = fuzz("python", edit, "--examples", "6")
    [file] = (project.root / ".parity/corpus").iterdir()
    stored = len(json.loads(file.read_text()))
    _, second = fuzz("python", edit, "--examples", "1")
    assert (first["fuzz"]["earlier_examples"], second["fuzz"]["earlier_examples"]) == (0, stored)
    assert stored > 0

    status, third = fuzz("python", edit, "--examples", "6", both=writable(tmp_path))
    [block] = [each for each in third["coverage"]["changed_lines"]["not_run"] if each["side"] == "candidate"]
    assert (status, third["fuzz"]["earlier_examples"], block["guard"]) == (0, 0, "if amount > LIMIT:")
