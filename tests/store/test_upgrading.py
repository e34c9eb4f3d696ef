"""What an earlier release of parity left in a project, after an upgrade of parity alone.

That release wrote the traces, the results and the state folder in `earlier-release/`. Never change them.
"""

import shutil
from pathlib import Path

import pytest

from tests.projects import Project

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).with_name("earlier-release")
FIRST_RULES = Path(__file__).parents[1] / "compatibility" / "schema-1"
WITHOUT_CREDENTIAL = ["hello", "core/calls/two-in-one-reply", "quick/unknown-tool"]
CREDENTIAL = "T3stK3y0"


@pytest.fixture
def upgraded(tmp_path):
    project = Project(shutil.copytree(SAMPLE, tmp_path / "project"))
    (project.root / "dot-parity").rename(project.root / ".parity")
    return project


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def proposed(project):
    folder = project.root / ".parity/proposed/old"
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.json"))


def test_an_unchanged_agent_gets_no_proposal_and_a_changed_one_does(upgraded):
    done = upgraded("record", *WITHOUT_CREDENTIAL)
    assert (done.returncode, "3 unchanged" in done.stdout) == (0, True), done.stdout
    assert upgraded("gate", "--baseline").returncode == 0

    edit(upgraded.root / "agent.py", "Be brief.", "Be kind.")
    assert upgraded("record", *WITHOUT_CREDENTIAL).returncode == 1
    assert proposed(upgraded) == sorted(WITHOUT_CREDENTIAL)


def test_the_same_holds_for_baselines_under_the_first_rules(tmp_path):
    project = Project(shutil.copytree(FIRST_RULES, tmp_path / "project"))
    done = project("record", "hello", "turns")
    assert (done.returncode, "2 unchanged" in done.stdout) == (0, True), done.stdout
    assert project("gate", "--baseline", "--tier", "scripted").returncode == 0

    edit(project.root / "agent.py", "Saved ", "Wrote ")
    assert project("record", "hello", "turns").returncode == 1
    assert proposed(project) == ["turns"]


def test_other_invented_calls_are_no_change_in_the_agent(upgraded):
    name = "core/calls/two-in-one-reply"
    baseline = upgraded.root / f"traces/old/{name}.json"
    # As if that release had invented another value for the tool.
    edit(baseline, "alpha", "aardvark")
    assert (upgraded("record", name).returncode, proposed(upgraded)) == (0, [])


def test_a_baseline_with_a_credential_in_clear_is_replaced(upgraded):
    recorded = upgraded("record", "login")
    reviewed = upgraded("review", "--accept")
    assert (recorded.returncode, reviewed.returncode) == (1, 0)
    for done in (recorded, reviewed):
        assert "holds a credential in clear" in done.stdout
        assert CREDENTIAL not in done.stdout
    assert CREDENTIAL not in (upgraded.root / "traces/old/login.json").read_text()
    assert upgraded("record", "login").returncode == 0


@pytest.mark.parametrize("results", ["judged.json", "shard.json"])
def test_its_results_serve_for_reports_but_do_not_open_the_gate(upgraded, results):
    done = upgraded("gate", results)
    assert (done.returncode, "from an earlier release of parity" in done.stdout) == (3, True)
    assert upgraded("report", results).returncode == 0
    assert "4 scenarios: 4 match" in (upgraded.root / "PARITY_REPORT.md").read_text()
    assert upgraded("gate", "hello", "--no-regressions-since", results).returncode == 0


def test_its_stored_runs_are_a_cold_cache(upgraded):
    assert upgraded("report").returncode == 0
    done = upgraded("judge")
    assert (done.returncode, "First: parity run" in done.stderr) == (2, True)
    assert upgraded("run", "hello").returncode == upgraded("judge", "hello").returncode == 0
