"""The waivers that `parity accept` wrote into `rules-2`, which hold only ids."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from parity import BehaviorTrace, ToolCall
from parity.compare.verdict import judge_traces
from parity.config.policy import edit_id
from parity.config.project import Rules
from parity.suite.results import load_results
from tests.compatibility.test_stored_formats import holds
from tests.projects import Project

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).with_name("rules-2")


@pytest.fixture
def stored(tmp_path):
    return Project(shutil.copytree(SAMPLE, tmp_path / "project"))


def waivers(project):
    return tomllib.loads(project.config.read_text())["waivers"]


def make_it_refuse(project):
    """The candidate then also turns `approved` from true to false, in the result of another tool."""
    project.config.write_text(project.config.read_text().replace('"--new"', '"--new", "--refuses"'))


@pytest.mark.parametrize("options", [(), ("--baseline",)])
def test_they_serve_as_they_are(stored, options):
    before = stored.config.read_bytes()
    done = stored("gate", "--json", *options)
    results = json.loads(done.stdout)
    assert (done.returncode, {each["state"] for each in results["waivers"]}) == (0, {"used"})
    assert [each["verdict"] for each in results["results"]] == ["waived"] * 7
    assert stored.config.read_bytes() == before


def test_accept_rewrites_them_and_they_cover_the_same(stored):
    stored.config.write_text(stored.config.read_text() + 'owner = "Ann"\n\n# Ours.\n[gate]\n')
    before = stored.config.read_text()
    assert "parity accept" in stored("run").stdout
    assert stored("accept").stdout.count("Rewrote the waiver") == 8
    after = stored.config.read_text()
    assert [{"cause", "edits"} & each.keys() for each in waivers(stored)] == [set()] * 8
    kept = [line for line in before.splitlines() if not line.startswith(("cause =", "edits ="))]
    assert [
        line for line in after.splitlines() if not line.startswith(("covers", "consequences", "  {", "]"))
    ] == kept
    flag = {"facet": "tool_results", "tool": "status", "key": "verbose", "old": "true", "new": "false"}
    assert [flag] in [each["covers"] for each in waivers(stored)]
    assert stored("gate").returncode == 0

    make_it_refuse(stored)
    assert stored("gate").returncode == 1
    assert [cause["edit"] for cause in stored.causes().values()] == ["approved true → false"]


def test_a_part_of_the_suite_rewrites_none(stored):
    before = stored.config.read_bytes()
    stored("run", "turns")
    assert stored("accept").returncode == 0
    assert stored.config.read_bytes() == before


def test_an_id_that_fits_two_keys_covers_neither(stored):
    make_it_refuse(stored)
    assert stored("gate").returncode == 1
    edits = sorted(cause["edit"] for cause in stored.causes().values())
    assert edits == ["approved true → false", "verbose true → false"]


@pytest.mark.parametrize("name", ["diverged.json", "judged.json"])
def test_results_with_causes_and_edits_open_whole_and_give_a_report(stored, name):
    path = stored.root / name
    assert holds(json.loads(load_results(path).to_json())["results"], json.loads(path.read_text())["results"])
    assert stored("report", name).returncode == 0
    report = (stored.root / "PARITY_REPORT.md").read_text()
    assert all(cause["id"] in report for cause in json.loads(path.read_text())["causes"])


def test_results_that_another_release_judged_open_no_gate(stored):
    assert stored("gate", "judged.json").returncode in (2, 3)


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ({}, "waived"),
        ({"expires": "2999-01-01"}, "waived"),
        ({"expires": "2001-01-01"}, "diverged"),
        ({"scenario": "other"}, "diverged"),
    ],
)
def test_one_that_does_not_apply_has_no_share_in_covering_a_result(limit, verdict):
    texts = '{"verbose": true, "total": 100}', '{"verbose": false, "total": 900}'
    traces = [BehaviorTrace(tool_calls=[ToolCall(name="status", result=text)]) for text in texts]
    place = ["tool_results", "fail", ["tool_calls", "result"]]
    flag = {"cause": "a" * 12, "edits": [edit_id(place, ["changed", "true", "false"])]}
    total = {"cause": "b" * 12, "edits": [edit_id(place, ["number", "total", "100", "900"])]}
    rules = Rules.model_validate({"waivers": [each | {"reason": "Meant."} for each in (flag, total | limit)]})
    assert judge_traces(*traces, rules).verdict == verdict
