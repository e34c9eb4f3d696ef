"""The gate on stored results, after the project has or has not changed."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests.projects import ECHO, HELLO, SOUND, Project
from tests.store.test_fingerprint import commit_all, write

pytestmark = pytest.mark.slow

READS_DATA = "print(loop() + open(os.path.dirname(__file__) + '/data.txt').read())"
INPUTS = 'inputs = ["data.txt"]'


def set_up(project, **options):
    write(project.root, {"data.txt": ""})
    return project.set_up(new=READS_DATA, **options)


def save(project, name, *words):
    (project.root / name).write_text(project(*words, "--json").stdout)


def shell(project, script):
    """Runs the script in a shell, as redirections need."""
    script = f'parity() {{ {shlex.quote(sys.executable)} -m parity "$@"; }}; {script}'
    return subprocess.run(["sh", "-c", script], cwd=project.root, capture_output=True, text=True, check=False)


def assert_blocked_for(done, words):
    assert done.returncode == 3, done.stdout + done.stderr
    assert words in done.stdout[done.stdout.index("GATE BLOCKED") :]


@pytest.mark.parametrize(
    ("both", "ignored"),
    [("", None), ("", ""), (INPUTS, ""), (INPUTS, "data.txt")],
    ids=["no repository", "in git", "in inputs", "in inputs and ignored"],
)
def test_an_edited_data_file_blocks_stored_runs_and_shards(project, both, ignored):
    set_up(project, both=both)
    if ignored is not None:
        write(project.root, {".gitignore": ignored})
        commit_all(project.root)
    save(project, "shard", "run", "--shard", "1/1")
    save(project, "before", "judge")
    assert project("gate", "before").returncode == project("gate", "shard").returncode == 0

    write(project.root, {"data.txt": "!"})

    assert "out of date: data.txt changed" in project("judge").stdout
    save(project, "after", "judge")
    for results in ("before", "after", "shard"):
        assert_blocked_for(project("gate", results), "data.txt changed")
    project("report", "shard")
    assert "data.txt changed" in (project.root / "PARITY_REPORT.md").read_text()
    assert project("gate").returncode == 1


@pytest.mark.parametrize(
    "script",
    [
        "parity run > run.out 2> run.err; parity judge --json > j; parity report; parity gate j",
        "parity run; for i in 1 2; do parity judge --json | tee j; parity gate j || exit; done",
        "parity run --shard 1/2 --json > a & parity run --shard 2/2 --json > b; wait; parity gate a b > out",
    ],
)
def test_paritys_own_output_in_the_project_blocks_nothing(project, script):
    commit_all(set_up(project, scenarios={"hello": HELLO, "echo": ECHO}).root)
    done = shell(project, script)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_shard_from_before_an_edit_blocks_one_from_after_it(project):
    set_up(project, scenarios={"hello": HELLO, "echo": ECHO})
    save(project, "a", "run", "--shard", "1/2")
    write(project.root, {"notes.txt": "new"})
    save(project, "b", "run", "--shard", "2/2")
    assert_blocked_for(project("gate", "a", "b"), "notes.txt changed")


def test_an_edit_during_the_run_blocks_even_when_it_is_undone(project):
    edits = "p = os.path.dirname(__file__) + '/data.txt'; open(p, 'w').write('!'); open(p, 'w').write('.')\n"
    write(project.root, {"data.txt": "."})
    project.set_up(new=edits + SOUND, both="sandbox = false")("run")
    save(project, "j", "judge")
    assert_blocked_for(project("gate", "j"), "data.txt changed")


def test_what_the_agent_may_write_blocks_nothing(project):
    write(project.root, {"state/log": ""})
    logs = "open(os.path.dirname(__file__) + '/state/log', 'a').write('.')\n"
    commit_all(project.set_up(new=logs + SOUND, both='writable = ["state"]').root)
    project("run")
    save(project, "j", "judge")
    assert (project("gate", "j").returncode, (project.root / "state/log").read_text()) == (0, ".")


def test_shards_of_an_agent_that_is_not_built_here_get_a_warning(project, tmp_path):
    write(project.root, {"dist/a.txt": "1", "dist/b.txt": "1", ".gitignore": "/dist/"})
    commit_all(project.set_up(both='inputs = ["dist"]').root)
    save(project, "shard", "run", "--shard", "1/1")
    elsewhere = Project(shutil.copytree(project.root, tmp_path / "elsewhere"))
    (elsewhere.root / "dist/a.txt").unlink()
    assert_blocked_for(elsewhere("gate", "shard"), "dist/a.txt changed")
    (elsewhere.root / "dist/b.txt").unlink()
    done = elsewhere("gate", "shard")
    assert (done.returncode, "new is not built or installed here" in done.stdout) == (0, True)
