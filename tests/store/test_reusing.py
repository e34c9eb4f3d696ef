"""Stored runs in the place of new ones."""

import json
from dataclasses import replace

import pytest

from parity.base.errors import ParityError
from parity.config.project import load_project
from parity.run.runner import Runner
from parity.store.identity import identity_of
from parity.trace.masking import Mask
from tests.projects import ECHO, HELLO, SOUND, agent_command, failing, writable
from tests.versions.sources import RUNS, SHOUTS, commit, configure

pytestmark = pytest.mark.usefixtures("cache")

BOTH = {"hello": HELLO, "echo": ECHO}
INPUTS = 'inputs = ["rules/**"]'


@pytest.fixture
def counting(project, tmp_path):
    """Two agents with `inputs`, which note each of their launches."""
    log = tmp_path / "launches"

    def set_up(old=SOUND, new=SOUND, scenarios=BOTH):
        note = f"print(os.path.basename(__file__)[:3], file=open({str(log)!r}, 'a'))\n"
        (project.root / "rules/deep").mkdir(parents=True, exist_ok=True)
        (project.root / "rules/deep/a.txt").write_text("a")
        project.set_up(note + old, note + new, scenarios, both=writable(tmp_path) + INPUTS)

    def run(*words):
        log.write_text("")
        _, results = project.results(*words)
        return results, {name: log.read_text().count(name) for name in ("old", "new")}

    run.set_up = set_up
    return run


def reused(results):
    return {
        name: (each["reference_run"]["reused"], each["candidate_run"]["reused"])
        for name, each in results.items()
    }


def test_with_nothing_changed_one_run_a_side_is_checked_and_the_findings_are_the_same(project, counting):
    counting.set_up(new="print(loop().replace('Done', 'Finished'))")
    first, launches = counting()
    assert launches == {"old": 3, "new": 3}

    second, launches = counting()

    assert (launches, reused(second)) == ({"old": 1, "new": 1}, {"hello": (1, 1), "echo": (2, 2)})
    assert [each["findings"] for each in second.values()] == [each["findings"] for each in first.values()]
    files = [
        path.read_bytes() for path in project.root.glob(".parity/runs/*/scenarios/echo.candidate/stdout.txt")
    ]
    assert files == [b"Finished.\n"] * 2
    assert "Stored runs were reused: old in 2 scenarios, new in 2 scenarios." in project("run").stdout
    assert counting("--fresh")[1] == {"old": 3, "new": 3}
    assert counting("hello", "--trials", 2)[1] == {"old": 2, "new": 2}


def test_only_the_side_and_the_scenario_that_changed_run_again(project, counting):
    counting.set_up()
    counting()
    counting.set_up(new=SOUND + " # edited", scenarios=BOTH | {"hello": HELLO | {"prompt": "Say hello."}})
    assert reused(counting()[0]) == {"hello": (0, 0), "echo": (1, 0)}


def test_a_change_that_inputs_miss_throws_all_stored_runs_out(project, counting, tmp_path):
    (unlisted := tmp_path / "ending").write_text("")
    counting.set_up(new=f"print(loop() + open({str(unlisted)!r}).read())")
    counting()
    unlisted.write_text("!")

    done = project("run", "--json")

    assert "a stored run of new differs from a new one, at final_text" in done.stderr
    results = {each["scenario"]: each for each in json.loads(done.stdout)["results"]}
    assert (done.returncode, reused(results)) == (1, {"hello": (0, 0), "echo": (0, 0)})
    assert failing(results["hello"]) == [("final_text", "Hello.", "Hello.!")]


def test_runs_during_an_edit_and_damaged_ones_are_not_reused(project, counting):
    rule = project.root / "rules/deep/a.txt"
    counting.set_up(old=f"os.utime({str(rule)!r}); {SOUND}", scenarios={"hello": HELLO})
    counting()
    assert not [*project.root.glob(".parity/reuse/**/*.json")]
    counting.set_up(scenarios={"hello": HELLO})
    counting()
    for path in project.root.glob(".parity/reuse/*/*.json"):
        path.write_text(path.read_text()[:200])
    assert reused(counting()[0]) == {"hello": (0, 0)}


def test_a_run_that_timed_out_is_not_kept(project):
    project.set_up("import time; time.sleep(9)", both='inputs = ["old.py"]\ntimeout = 0.2')
    project("run", "--candidate", "old")
    assert not [*project.root.glob(".parity/reuse/**/*.json")]


def identity(project, name="new", **changes):
    runner = replace(Runner.of(load_project(project.root).knowing([name]), name), **changes)
    runner.check()
    return (found := identity_of(runner)) and found.digest


def test_all_that_bears_on_a_run_is_in_the_identity(project, counting, monkeypatch):
    counting.set_up()
    project.paste('pass_env = ["REGION"]')
    (outside := project.root / "shared").mkdir()
    (outside / "b.txt").touch()
    changes = [
        lambda: None,
        lambda: (project.root / "rules/deep/a.txt").write_text("b"),
        lambda: (project.root / "rules/deep/a.txt").chmod(0o755),
        lambda: (project.root / "rules/deep/.env").touch(),
        lambda: (project.root / "rules/deep/.env").rename(project.root / "rules/.env"),
        lambda: (project.root / "rules/linked").symlink_to(outside),
        lambda: (outside / "b.txt").write_text("changed"),
        lambda: (project.root / "rules/up").symlink_to("."),
        lambda: (project.root / "rules/up").unlink() or (project.root / "rules/up").symlink_to("deep"),
        lambda: agent_command(project.root / "new.py", SHOUTS),
        lambda: monkeypatch.setenv("REGION", "north"),
        lambda: project.paste("timeout = 5"),
        lambda: project.paste(
            '[services.shop]\nkind = "mcp"\ntools.a = { inputSchema = { type = "object" } }'
        ),
    ]
    seen = []
    for change in changes:
        change()
        seen.append(identity(project))
    seen.append(identity(project, masks=[Mask(pattern="x")]))
    assert len(set(seen)) == len(seen)
    (project.root / "rules/__pycache__").mkdir()
    (project.root / "rules/__pycache__/a.pyc").touch()
    assert identity(project) == seen[-2]


def test_a_commit_needs_no_inputs_unless_it_runs_files_of_the_project(project, cache):
    commit(project.root)
    first = identity(configure(project), "app@main")
    assert (identity(project, "app@HEAD"), identity(project, "app")) == (first, None)
    next(cache.glob("*.whole")).unlink()
    assert identity(project, "app@main") not in (first, None)
    for word in ("{root}/rules", f"--rules={project.config}"):
        assert identity(configure(project, runs=RUNS.replace('"{prompt}"', f'"{word}"')), "app@main") is None


def test_a_version_command_is_not_enough_and_a_pattern_must_match(project):
    assert identity(project.set_up(both='version = ["echo", "1.0"]')) is None
    with pytest.raises(ParityError, match='inputs: no file matches "rules/'):
        identity(project.set_up(both=INPUTS))
