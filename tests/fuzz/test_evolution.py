"""Whole campaigns on two copies of a shop, whose change only one exact value shows."""

import json

import pytest
from click.testing import CliRunner

from parity.cli import main
from parity.scenario.loading import ScenarioFile
from tests.coverage.shops import RUNTIMES, both_runtimes, changed_lines, edited, set_up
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

    def run(runtime, edit, *words, both="", edits=(), more_files=None):
        files, program, suffix = RUNTIMES[runtime]
        old = edited(files, *ONLY_REFUND[runtime], *edits) | (more_files or {})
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


def test_a_limit_that_moved_in_a_file_of_settings_is_found(project, fuzz):
    reading = 'import json, pathlib\nLIMIT = json.loads(pathlib.Path(__file__).with_name("shop.json").read_text())["most"]'
    setup = {"edits": [("LIMIT = 500", reading)], "more_files": {"shop.json": '{"most": 7351}'}}
    status, document = fuzz("python", ("7351", "7352"), "--seed", "1", "--examples", "30", **setup)
    assert status == 1
    scenario = ScenarioFile("", project.root / document["results"][0]["file"]).load()
    assert [call.args for call in scenario.calls] == [{"amount": 7352}]


def test_a_limit_that_moved_in_a_minified_bundle_is_found(project, fuzz):
    bundle = "export const LIMIT=7351;" + "".join(f"function a{number}(){{}};" for number in range(200))
    setup = {
        "edits": [("const LIMIT = 500;", 'import { LIMIT } from "./all.mjs";')],
        "more_files": {"all.mjs": bundle},
    }
    status, document = fuzz("node", ("7351", "7352"), "--seed", "1", "--examples", "30", **setup)
    scenario = ScenarioFile("", project.root / document["results"][0]["file"]).load()
    assert (status, [call.args for call in scenario.calls]) == (1, [{"amount": 7352}])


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
    assert (status, third["fuzz"]["earlier_examples"], block["guard"]) == (3, 0, "if amount > LIMIT:")

    # The way in is what a coding agent needs to write the scenario that is missing.
    nearest = f".parity/examples/{block['nearest']}.yaml"
    assert f"nearest: {nearest}" in project("coverage").stdout
    assert "refund" in [call.tool for call in ScenarioFile("", project.root / nearest).load().calls]


def test_a_saved_suite_runs_the_lines_that_the_search_ran(project, fuzz):
    edit = ('"needs approval"', '"needs" + " approval"')
    status, document = fuzz(
        "python", edit, "--seed", "1", "--examples", "100", "--save-suite", "scenarios/port"
    )
    assert (status, document["coverage"]["changed_lines"]["not_run"]) == (0, [])
    assert 0 < len(list(project.root.glob("scenarios/port/*.yaml"))) < 10
    status, changed = changed_lines(project)
    assert (status, changed["not_run"]) == (0, [])


def test_with_no_limit_a_campaign_ends_once_nothing_new_comes(fuzz, monkeypatch):
    monkeypatch.setattr("parity.fuzz.evolution._FRUITLESS_EXAMPLES", 3)
    monkeypatch.setattr("parity.fuzz.workers.usable_cores", lambda: 1)
    _, document = fuzz("python", ("LIMIT = 500", "LIMIT = 500 + 0"), "--seed", "1")
    assert (document["fuzz"]["found_nothing_new"], document["fuzz"]["out_of_time"]) == (True, False)
