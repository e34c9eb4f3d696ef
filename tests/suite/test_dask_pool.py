"""A real scheduler, and real workers in processes of their own."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from parity.model.server import listen
from tests.coverage.shops import changed_lines, counts, shop
from tests.projects import ECHO, HELLO, less_progress, less_repeats

pytestmark = pytest.mark.slow

# While the file `hold` exists, a run says which process it is and waits.
HOLDS = """
import time
hold = os.path.join(os.path.dirname(__file__), "hold")
if prompt == "Hold." and os.path.exists(hold):
    os.symlink(str(os.getpid()), hold + "-by")
    time.sleep(100)
"""


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def cluster(tmp_path):
    with listen() as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(module, *words):
            command = [
                sys.executable,
                "-m",
                f"distributed.cli.{module}",
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
                *words,
            ]
            environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
            process = stack.enter_context(
                subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        scheduler = start("dask_scheduler", "--port", str(port))
        workers = [start("dask_worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2)]
        until(
            lambda: all(any(each.raddr for each in psutil.Process(w.pid).net_connections()) for w in workers)
        )
        yield address, scheduler, workers


def held_run(project, address):
    (project.root / "hold").touch()
    command = [sys.executable, "-m", "parity", "run", "--json", "-j2", "--scheduler", address]
    run = subprocess.Popen(
        command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    until((project.root / "hold-by").is_symlink)
    (project.root / "hold").unlink()
    return run, psutil.Process(int((project.root / "hold-by").readlink().name))


def test_a_suite_and_a_campaign_give_the_same_results_though_a_worker_is_killed(project, cluster):
    address, scheduler, workers = cluster
    scenarios = {"a": HELLO, "b": ECHO, "c": HELLO | {"prompt": "Hold."}, "d": ECHO, "e": HELLO}
    project.set_up(
        HOLDS + "print(loop())", "tools['echo'] = str\nprint(loop())", scenarios, both="sandbox = false"
    )
    local = project("run", "--json")

    run, agent = held_run(project, address)
    [worker] = [each for each in workers if each.pid in [parent.pid for parent in agent.parents()]]
    worker.kill()
    output, errors = run.communicate(timeout=200)
    assert (run.returncode, less_progress(errors)) == (1, "")
    assert less_repeats(output) == less_repeats(local.stdout)
    assert not agent.is_running()

    campaigns = [
        json.loads(
            project(
                "fuzz", "--json", "--seed", "1", "--examples", "4", "--out", f"{len(words)}/found", *words
            ).stdout
        )
        for words in ([], ["--scheduler", address])
    ]
    assert campaigns[0]["fuzz"] == campaigns[1]["fuzz"]
    assert campaigns[1]["fuzz"]["examples"] == 4
    assert campaigns[1]["fuzz"]["starts"]["old"] == {"kind": "resident", "reason": None}

    project.config.write_text(project.config.read_text().replace(sys.executable, "no-such-program"))
    assert "no-such-program" in project("run", "--scheduler", address).stderr

    project.set_up(HOLDS + "print(loop())", scenarios=scenarios, both="sandbox = false")
    (project.root / "hold-by").unlink()
    run, _ = held_run(project, address)
    scheduler.kill()
    output, errors = run.communicate(timeout=200)
    assert (run.returncode, output, "was lost" in errors, "Traceback" in errors) == (2, "", True, False), (
        errors
    )


def test_workers_send_the_lines_that_ran(project, cluster):
    shop(project, "python", ("amount > LIMIT", "LIMIT < amount"), ("needs approval", "denied"))
    status, changed = changed_lines(project, "--scheduler", cluster[0])
    assert (status, counts(changed)) == (0, (2, 4))


def test_a_wrong_address_is_named(project):
    done = project.set_up()("run", "--scheduler", "nonsense://127.0.0.1")
    assert (done.returncode, "no Dask scheduler at nonsense" in done.stderr) == (2, True)
