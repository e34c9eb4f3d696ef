import shutil

import pytest

from tests.projects import ECHO, HELLO, SOUND, Project, agent_command, failing

pytestmark = pytest.mark.slow


@pytest.fixture
def recorded(project):
    assert project.set_up(scenarios={"a": HELLO, "b/c": ECHO})("record").returncode == 0
    return project


def stored(project):
    return {
        path.relative_to(project.root).as_posix(): path.read_text()
        for path in project.root.glob("traces/**/*.json")
    }


def test_a_baseline_needs_no_reference_and_works_in_another_folder(recorded, tmp_path):
    assert sorted(stored(recorded)) == ["traces/old/a.json", "traces/old/b/c.json"]
    moved = Project(shutil.move(recorded.root, tmp_path / "elsewhere"))
    moved.config.write_text(
        moved.config.read_text().replace('command = ["', 'command = ["not-installed", "', 1)
    )
    assert moved("gate", "--baseline").returncode == 0
    agent_command(moved.root / "new.py", "print(loop().upper())")
    status, results = moved.results("--baseline")
    assert (status, failing(results["a"])) == (1, [("final_text", "Hello.", "HELLO.")])


def test_recording_again_changes_nothing_and_nor_does_a_new_description(recorded):
    before = stored(recorded)
    recorded.scenario("a", HELLO | {"description": "New words.", "tags": ["x"]})
    done = recorded("record")
    assert (done.returncode, done.stdout, stored(recorded)) == (
        0,
        "Baselines in traces/old: 2 unchanged.\n",
        before,
    )


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p.scenario("a", HELLO | {"files": {"x": ""}}), "the scenario changed"),
        (lambda p: p.paste('[[masks]]\npattern = "x"'), "the masks changed"),
        (
            lambda p: edit(p.config, "[agents.old]", '[agents.old]\ntools.cat = {name = "read"}'),
            "the tool mapping changed",
        ),
        (
            lambda p: edit(p.root / "traces/old/a.json", '"normalized": 3', '"normalized": 0'),
            "normalized by different rules (version 0)",
        ),
        (lambda p: (p.root / "traces/old/a.json").unlink(), "there is no baseline traces/old/a.json"),
    ],
)
def test_a_stale_baseline_is_never_a_match(recorded, change, reason):
    change(recorded)
    status, results = recorded.results("a", "--baseline")
    assert (status, results["a"]["verdict"], reason in results["a"]["reason"]) == (3, "inconclusive", True)


def test_orphans_are_listed(recorded):
    (recorded.root / "scenarios/a.json").unlink()
    for words in (["run", "--baseline"], ["record"]):
        assert "1 orphan baseline, with no scenario: traces/old/a.json" in recorded(*words).stdout


def test_a_change_waits_for_review(recorded):
    before = stored(recorded)
    agent_command(recorded.root / "old.py", "print(loop().upper())")
    assert recorded("record", env={"CI": "true"}).returncode == 1
    assert recorded("review", env={"CI": "true"}, stdin="a\na\n").returncode == 1
    assert (recorded("review").returncode, stored(recorded)) == (1, before)

    done = recorded("review", stdin="what?\na\nr\n")
    assert (done.returncode, "final_text\n    stored    Hello.\n    proposed  HELLO." in done.stdout) == (
        0,
        True,
    )
    assert [name for name, text in stored(recorded).items() if text != before[name]] == ["traces/old/a.json"]
    assert recorded("review").stdout == "There is nothing to review.\n"


@pytest.mark.parametrize(("flag", "text"), [("--accept", "DONE."), ("--reject", "Done.")])
def test_all_changes_can_be_decided_without_a_prompt(recorded, flag, text):
    agent_command(recorded.root / "old.py", "print(loop().upper())")
    recorded("record")
    assert recorded("review", flag).returncode == 0
    assert f'"final_text": "{text}"' in stored(recorded)["traces/old/b/c.json"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("pass", "never reached the model"),
        (SOUND + "; sys.exit(1)", "failed after 1 of 1 step"),
        ("print(loop(), 'job', int.from_bytes(os.urandom(3)))", "[[masks]]"),
    ],
)
def test_a_reference_that_cannot_serve_is_not_recorded(project, code, words):
    done = project.set_up(old=code)("record")
    assert (done.returncode, words in done.stdout, stored(project)) == (3, True, {})
