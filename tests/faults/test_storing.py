"""Kills, full disks and commands that run at once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from parity.report.files import FORMATS
from tests.faults.confined import PARITY, bubblewrap, capped
from tests.programs import require
from tests.projects import HELLO, SOUND, writable
from tests.run.test_processes import wait_until

pytestmark = pytest.mark.slow

WAITS = """
import time
if os.path.exists(hold := os.path.dirname(__file__) + "/hold"):
    os.rename(hold, held := hold + "ing")
    while os.path.exists(held): time.sleep(0.02)
print(loop())
"""
# The command, with a signal at the n-th time that it puts a file in place.
SIGNALLED = """
import itertools, os, sys
from parity.cli import main
number, at, count = int(sys.argv.pop(1)), int(sys.argv.pop(1)), itertools.count(1)
sys.addaudithook(lambda event, _: event == "os.rename" and _[0].endswith(".draft") and next(count) == at and os.kill(os.getpid(), number))
main()
"""


def signalled(project, number, at, *words):
    command = [sys.executable, "-c", SIGNALLED, str(number), str(at), *words]
    return subprocess.run(command, cwd=project.root, capture_output=True, check=False).returncode


def held_run(project, **options):
    (project.root / "hold").touch()
    run = subprocess.Popen([*PARITY, "run"], cwd=project.root, stdout=subprocess.DEVNULL, **options)
    wait_until((project.root / "holding").exists)
    return run


def reports(project):
    return {name: (project.root / name).read_text() for name in FORMATS if (project.root / name).exists()}


def drafts(project):
    return list(project.root.rglob("*.draft"))


def test_a_killed_run_is_not_reported_and_the_next_clears_what_it_left(project, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    project.set_up(new=WAITS, both=writable(project.root))("run")
    with held_run(project, env=os.environ | {"TMPDIR": str(temp)}) as run:
        run.kill()
    refusal = project("report")
    assert (refusal.returncode, reports(project)) == (2, {})
    assert project("report", refusal.stderr.split()[-1]).returncode == 0
    assert list(temp.iterdir())
    project("run", env={"TMPDIR": str(temp)})
    assert not list(temp.iterdir())
    assert [(run / "results.json").exists() for run in project.root.glob(".parity/runs/*")] == [True, True]


def test_two_runs_at_once_leave_each_other_alone(project):
    project.set_up(new=WAITS, both=writable(project.root))("run")
    with held_run(project) as first:
        statuses = [project(command).returncode for command in ("report", "run")]
        (project.root / "holding").unlink()
    assert [*statuses, first.returncode] == [0, 0, 0]
    assert len(list(project.root.glob(".parity/runs/*/results.json"))) == 3


def test_a_kill_or_ctrl_c_never_leaves_old_reports_beside_new(project):
    project.set_up()("run")
    for number, status in ((2, 130), (9, -9)):
        project("report")
        for name, text in reports(project).items():
            (project.root / name).write_text(text + "<old>")
        assert signalled(project, number, 2, "report") == status
        assert not any(text.endswith("<old>") for text in reports(project).values())
        assert bool(drafts(project)) == (number == 9)
    project("report")
    assert (len(reports(project)), drafts(project)) == (len(FORMATS), [])


def test_a_kill_leaves_no_part_of_a_baseline_and_the_next_run_clears_its_draft(project):
    assert signalled(project.set_up(), 9, 1, "record") == -9
    assert (len(drafts(project)), list(project.root.glob("traces/*/*.json"))) == (1, [])
    assert (project("run", "--baseline").returncode, drafts(project)) == (3, [])


def small_disk(folder, size):
    folder.mkdir(exist_ok=True)
    return bubblewrap("--size", size, "--tmpfs", folder)


@pytest.mark.parametrize(
    ("command", "folder"), [("run", ".parity"), ("record", "traces"), ("report", "reports")]
)
def test_a_full_disk_is_an_error_and_leaves_nothing_that_looks_complete(project, command, folder):
    project.set_up(scenarios={"hello": HELLO | {"model": [{"text": "Hello. " * 2000}]}})
    if command == "report":
        project("run")
    (project.root / "PARITY_REPORT.md").write_text("# Parity report\nold")
    # The fingerprint is written before any run, and claims nothing about one.
    find = f"find {folder} -type f ! -name .gitignore ! -name fingerprint.json ! -name digests.json"
    then_list = ["sh", "-c", f'"$@"; status=$?; {find}; exit $status', "sh"]
    done = capped(command, cwd=project.root, before=[*small_disk(project.root / folder, 8192), *then_list])
    assert (done.returncode, done.stdout, reports(project)) == (
        2,
        "",
        {"PARITY_REPORT.md": "# Parity report\nold"},
    )
    assert "cannot write: No space left on device" in done.stderr


def test_agents_that_fail_alike_on_a_full_temp_folder_do_not_match(project, tmp_path):
    code = f"try: open(os.environ['HOME'] + '/f', 'wb').write(bytes(2**21))\nexcept OSError: pass\n{SOUND}"
    project.set_up(code, code)
    temp = tmp_path / "temp"
    done = capped("run", cwd=project.root, before=small_disk(temp, 2**20), env={"TMPDIR": str(temp)})
    assert (done.returncode, "No space left on device" in done.stderr) == (2, True)


def test_output_that_cannot_be_written_never_claims_a_divergence(project):
    require(Path("/dev/full").exists(), "there is no /dev/full")
    options = {"cwd": project.set_up().root, "env": {"PYTHONUNBUFFERED": ""}}
    with Path("/dev/full").open("w") as full:
        assert capped("run", "--json", stdout=full, stderr=full, **options).returncode == 2
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        assert capped("run", stdout=closed, **options).returncode == 141
