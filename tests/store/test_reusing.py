"""Stored runs in the place of new ones."""

import json
from dataclasses import replace

import pytest

from parity.base.errors import ParityError
from parity.config.project import load_project
from parity.run.runner import Runner
from parity.store.snapshot import Snapshot
from parity.trace.masking import Mask
from tests.projects import ECHO, HELLO, SOUND, agent_command, failing, writable
from tests.versions.sources import RUNS, SHOUTS, commit, configure

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cache")]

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


def test_runs_during_an_edit_are_not_reused(project, counting):
    rule = project.root / "rules/deep/a.txt"
    counting.set_up(old=f"os.utime({str(rule)!r}); {SOUND}", scenarios={"hello": HELLO})
    counting()
    assert reused(counting()[0]) == {"hello": (0, 0)}


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("scenarios/*/trace.json", lambda path: path.write_text(path.read_text()[:200])),
        ("scenarios/*/trace.json", lambda path: path.write_text(path.read_text().replace("Hello", "Bye"))),
        ("scenarios/*/stdout.txt", lambda path: path.unlink()),
        ("index.jsonl", lambda path: path.write_text(path.read_text()[:200])),
        ("index.jsonl", lambda path: path.write_text('[]\n{"scenario": "hello", "runs": [1]}\n')),
        ("reuse/*", lambda path: path.write_bytes(b"\xff")),
    ],
)
def test_a_damaged_run_is_made_again(project, counting, pattern, damage):
    counting.set_up(scenarios={"hello": HELLO})
    counting()
    for path in project.root.glob(f".parity/runs/*/{pattern}"):
        damage(path)
    assert reused(counting()[0]) == {"hello": (0, 0)}


def test_a_run_that_timed_out_is_not_reused(project):
    project.set_up("import time; time.sleep(9)", both='inputs = ["old.py"]\ntimeout = 0.2')
    project("run", "--candidate", "old")
    assert reused(project.results("--candidate", "old")[1]) == {"hello": (0, 0)}


def test_after_fresh_no_earlier_run_is_reused(project, counting):
    counting.set_up()
    counting()
    counting("hello", "--fresh")
    assert reused(counting()[0]) == {"hello": (1, 1), "echo": (0, 0)}


def test_an_agent_without_inputs_is_not_reused_after_a_finished_run(project):
    project.set_up()("run")
    assert reused(project.results()[1]) == {"hello": (0, 0)}


@pytest.mark.slow
def test_an_earlier_state_of_an_agent_outlives_the_runs_that_are_kept(project, counting):
    counting.set_up(scenarios={"hello": HELLO})
    counting()
    counting.set_up(new=SOUND + " # edited", scenarios={})
    for _ in range(11):
        counting()
    counting.set_up(scenarios={})
    assert reused(counting()[0]) == {"hello": (1, 1)}


def reuse_key(project, name="new", **changes):
    """The key, or None for an agent whose runs are not reused."""
    loaded = load_project(project.root).with_versions([name])
    runner = replace(Runner.of(loaded, name), **changes)
    runner.check()
    snapshot = Snapshot(loaded, [name])
    snapshot.check_inputs(name)
    return snapshot.reuse_key(runner) if snapshot.is_fully_known(name) else None


def test_all_that_bears_on_a_run_is_in_the_reuse_key(project, counting, monkeypatch):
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
        seen.append(reuse_key(project))
    seen.append(reuse_key(project, masks=[Mask(pattern="x")]))
    assert len(set(seen)) == len(seen)
    (project.root / "rules/__pycache__").mkdir()
    (project.root / "rules/__pycache__/a.pyc").touch()
    assert reuse_key(project) == seen[-2]


def test_a_commit_needs_no_inputs_unless_it_runs_files_of_the_project(project, cache):
    commit(project.root)
    first = reuse_key(configure(project), "app@main")
    assert (reuse_key(project, "app@HEAD"), reuse_key(project, "app")) == (first, None)
    next(cache.glob("*.whole")).unlink()
    assert reuse_key(project, "app@main") not in (first, None)
    for word in ("{root}/rules", f"--rules={project.config}"):
        assert reuse_key(configure(project, runs=RUNS.replace('"{prompt}"', f'"{word}"')), "app@main") is None


def test_a_version_command_is_not_enough_and_a_pattern_must_match(project):
    assert reuse_key(project.set_up(both='version = ["echo", "1.0"]')) is None
    with pytest.raises(ParityError, match='inputs: no file matches "rules/'):
        reuse_key(project.set_up(both=INPUTS))
