"""Reports that are not ours stay, and builds end with `parity`."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.projects import SOUND
from tests.safety.agents import contents
from tests.versions.sources import SHOUTS, commit, configure

pytestmark = pytest.mark.slow

FOREIGN = '<?xml version="1.0"?>\n<testsuites name="pytest tests"/>'


def test_another_tools_junit_report_stays(project):
    (project.root / "reports").mkdir()
    (project.root / "reports/junit.xml").write_text(FOREIGN)
    project.set_up()("run")
    for _ in range(2):
        done = project("report")
        assert (done.returncode, "wrote reports/parity-junit.xml" in done.stdout) == (0, True)
    assert (project.root / "reports/junit.xml").read_text() == FOREIGN


@pytest.mark.parametrize("name", ["PARITY_REPORT.md", "reports/parity.html", "reports/parity.json"])
def test_any_other_file_in_a_reports_place_is_an_error(project, name):
    (project.root / "reports").mkdir()
    (project.root / name).write_text('{"my": "own notes"}')
    project.set_up()("run")
    before, done = contents(project.root), project("report")
    assert (done.returncode, f"{name} was not written by parity" in done.stderr) == (2, True)
    assert contents(project.root) == before


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_bisect_build_ends_the_build_and_starts_no_other(project, tmp_path, number):
    started = tmp_path / "started"
    codes = [SOUND, *(f"{SOUND}  # slow {n}" for n in range(6)), SHOUTS]
    commits = [commit(project.root, code) for code in codes]
    build = f"! grep slow agent.py || {{ setsid sleep 300 & echo $$ $! >> {started}; wait; }}"
    configure(project, f'build = [["sh", "-c", "{build}"]]')
    command = [sys.executable, "-m", "parity", "bisect", f"app@{commits[0]}", f"app@{commits[-1]}"]
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with subprocess.Popen(
        command, cwd=project.root, env=env, stderr=subprocess.PIPE, process_group=0
    ) as process:
        wait_for(lambda: started.exists() and started.read_text())
        builds = [psutil.Process(int(word)) for word in started.read_text().split()]
        os.killpg(process.pid, number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (-9 if number == signal.SIGKILL else 130)
    wait_for(lambda: not any(each.is_running() for each in builds))
    assert len(started.read_text().splitlines()) == 1
