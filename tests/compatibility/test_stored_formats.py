"""Files that a release wrote or read must open whole in every later one.

Each folder here is a small project. Its traces, cassette, results and accepted waivers are the output of one
release: never change them, and add a folder when a format gets a new version.
"""

import json
import shutil
from pathlib import Path

import pytest

from parity import assert_eq, load_project, load_trace
from parity.store.cassettes.format import load_cassette
from parity.suite.results import load_results
from tests.projects import Project

SETS = sorted(config.parent for config in Path(__file__).parent.glob("*/parity.toml"))
LOADERS = {
    "*-trace.json": load_trace,
    "traces/**/*.json": load_trace,
    "cassettes/*.json": load_cassette,
    "results.json": load_results,
    "shard.json": load_results,
}


def holds(new, old):
    """Keys may have been added."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return (new, type(new)) == (old, type(old))


@pytest.fixture(params=SETS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return Project(shutil.copytree(request.param, tmp_path / "project"))


@pytest.mark.parametrize("pattern", LOADERS)
def test_nothing_is_lost_in_loading(stored, pattern):
    paths = list(stored.root.glob(pattern))
    assert paths
    for path in paths:
        assert holds(json.loads(LOADERS[pattern](path).to_json()), json.loads(path.read_text())), path


def test_the_config_and_scenarios_still_give_the_stored_baselines(stored):
    project = load_project(stored.root)
    for name in ("hello", "turns"):
        assert_eq(
            load_trace(stored.root / f"traces/old/{name}.json"), project.reference.run(project.scenario(name))
        )
    status, results = stored.results("--baseline", "--tier", "scripted")
    assert (status, {result["verdict"] for result in results.values()}) == (0, {"waived"})
    assert {"hello", "turns"} <= results.keys()


def test_the_cassette_still_replays_and_the_results_still_serve(stored):
    assert stored("gate", "--no-regressions-since", "results.json").returncode == 0
    assert load_project(stored.root).compare("taped").reference.final_text == "Noted."
    assert stored("report", "results.json").returncode == 0
    assert "The new one " in (stored.root / "PARITY_REPORT.md").read_text()


def test_an_upgrade_alone_proposes_no_change_to_a_baseline(stored):
    done = stored("record", "hello", "turns")
    assert (done.returncode, "2 unchanged" in done.stdout) == (0, True), done.stdout
