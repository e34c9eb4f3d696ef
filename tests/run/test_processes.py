import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from parity.run.process.launch import NO_LIMIT, Command, end_strays, started
from tests.projects import less_progress, record

pytestmark = pytest.mark.slow

# A grandchild in a session of its own, with no environment and another folder, whose parent is gone.
ESCAPES = """
import time
mark = os.environ["TMPDIR"] + "/escaped"
if not os.fork():
    os.setsid()
    if not os.fork():
        os.chdir("/")
        open(mark, "w")
        os.execve("/bin/sleep", [{name!r}, "300"], {environment})
    os._exit(0)
while not os.path.exists(mark): time.sleep(0.01)
time.sleep(0.1)
"""


@pytest.fixture(params=[None, False], ids=["sandbox", "no sandbox"])
def sandbox(request):
    return request.param


def escaping(folder):
    # Only Linux can adopt an orphan. Elsewhere it is found by its environment.
    return ESCAPES.format(name=str(folder), environment="{}" if sys.platform == "linux" else "os.environ")


def is_running(folder):
    """By its name, since in a sandbox it has another id."""
    return any((each.info["cmdline"] or [""])[0] == str(folder) for each in psutil.process_iter(["cmdline"]))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_finish_leaves_no_process(tmp_path, sandbox):
    assert (
        record(tmp_path, escaping(tmp_path) + "print(loop())", sandbox=sandbox).trace.settle_phase
        == "completed"
    )
    assert not is_running(tmp_path)


def test_a_timeout_leaves_no_process(tmp_path, sandbox):
    code = escaping(tmp_path) + "import signal; signal.signal(15, signal.SIG_IGN); time.sleep(300)"
    assert record(tmp_path, code, timeout=3, sandbox=sandbox).trace.settle_phase == "timeout"
    assert not is_running(tmp_path)


def test_an_agent_that_kills_its_supervisor_is_still_ended(tmp_path, sandbox):
    code = f"os.kill(os.getppid(), 9); os.execv('/bin/sleep', [{str(tmp_path)!r}, '300'])"
    assert record(tmp_path, code, sandbox=sandbox).trace.settle_phase == "crashed"
    wait_until(lambda: not is_running(tmp_path))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_parity_leaves_no_process_and_no_results(project, tmp_path, number, sandbox):
    project.set_up(new=escaping(tmp_path) + "time.sleep(300)", both="sandbox = false" * (sandbox is False))
    (tmp_path / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temp")}
    with subprocess.Popen(
        [sys.executable, "-m", "parity", "run"],
        cwd=project.root,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        wait_until(lambda: is_running(tmp_path))
        run.send_signal(number)
        message = less_progress(run.communicate(timeout=60)[1])
    if number == signal.SIGKILL:
        if sys.platform == "linux":
            wait_until(lambda: not is_running(tmp_path))
    else:
        assert (run.returncode, message, is_running(tmp_path)) == (130, "Interrupted.\n", False)
        assert not list((tmp_path / "temp").iterdir())
    assert not list(project.root.glob(".parity/runs/*/results.json"))


def test_the_sweep_ends_only_what_belongs_to_the_run(tmp_path):
    ours, other = (subprocess.Popen(["sleep", "300"], env={"TMPDIR": str(tmp_path / name)}) for name in "ab")
    try:
        wait_until(lambda: "TMPDIR" in psutil.Process(ours.pid).environ())
        end_strays(str(tmp_path / "a"))
        assert (ours.wait(60), other.poll()) == (-signal.SIGKILL, None)
    finally:
        for process in (ours, other):
            process.kill()
            process.wait()


def test_a_cancel_that_comes_as_a_run_ends_still_waits_for_its_processes(tmp_path):
    async def cancelled():
        with pytest.raises(asyncio.CancelledError):
            async with started(
                Command(["/bin/sleep", "60"], {"TMPDIR": str(tmp_path)}, tmp_path, False), NO_LIMIT
            ) as process:
                asyncio.current_task().cancel()
        return psutil.pid_exists(process.supervisor_id)

    assert not asyncio.run(cancelled())
