import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from parity.run.process import NO_LIMIT, Command, end_strays, started
from tests.projects import record

# A grandchild in a session of its own, with no environment and another folder, whose parent is gone.
ESCAPES = """
import time
if not os.fork():
    os.setsid()
    if not os.fork():
        os.chdir("/")
        open({pids!r} + ".draft", "w").write(f"{{os.getpid()}}")
        os.rename({pids!r} + ".draft", {pids!r})
        os.execve("/bin/sleep", ["sleep", "300"], {environment})
    os._exit(0)
while not os.path.exists({pids!r}): time.sleep(0.01)
"""


def escaping(folder):
    # Only Linux can adopt an orphan. Elsewhere it is found by its environment.
    return ESCAPES.format(
        pids=str(folder / "pid"), environment="{}" if sys.platform == "linux" else "os.environ"
    )


def is_running(folder):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int((folder / "pid").read_text())).status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_finish_leaves_no_process(tmp_path):
    assert record(tmp_path, escaping(tmp_path) + "print(loop())").trace.settle_phase == "completed"
    assert not is_running(tmp_path)


def test_a_timeout_leaves_no_process(tmp_path):
    code = escaping(tmp_path) + "import signal; signal.signal(15, signal.SIG_IGN); time.sleep(300)"
    assert record(tmp_path, code, timeout=3).trace.settle_phase == "timeout"
    assert not is_running(tmp_path)


def test_an_agent_that_kills_its_supervisor_is_still_ended(tmp_path):
    code = f"import time; open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); os.kill(os.getppid(), 9); time.sleep(300)"
    assert record(tmp_path, code).trace.settle_phase == "crashed"
    wait_until(lambda: not is_running(tmp_path))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_parity_leaves_no_process_and_no_results(project, tmp_path, number):
    project.set_up(new=escaping(tmp_path) + "time.sleep(300)")
    (tmp_path / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temp")}
    with subprocess.Popen(
        [sys.executable, "-m", "parity", "run"],
        cwd=project.root,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        wait_until((tmp_path / "pid").exists)
        run.send_signal(number)
        message = run.communicate(timeout=60)[1]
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
