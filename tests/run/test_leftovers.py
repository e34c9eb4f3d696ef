"""Processes that outlive their agent."""

import sys

import pytest

from parity.run.drivers import program
from parity.run.process import leftovers
from tests.programs import require_program, require_sandbox
from tests.projects import HELLO, record
from tests.run.drivers.acp.agents import record_acp
from tests.run.pairs import PRELUDE, after, failures

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what an agent left")

# The child waits until its parent has gone, and then for `parity` to have seen that.
ORPHAN = """
import time
print(loop(), flush=True)
parent = os.getpid()
if os.fork(): os._exit(0)
while os.getppid() == parent: time.sleep(0.01)
time.sleep(0.5)
"""


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(leftovers, "GRACE_SECONDS", 1)


@pytest.fixture(params=[False, True], ids=["open", "sandboxed"])
def sandbox(request):
    return request.param and bool(require_sandbox())


@pytest.mark.slow
def test_a_process_left_running_is_a_finding_and_is_killed(tmp_path, sandbox):
    import psutil

    name = f"left-{tmp_path.name}"
    line = f"setsid env -i bash -c 'exec -a {name} sleep 300' &"
    traces = [after(tmp_path, each, sandbox=sandbox) for each in ("true", line)]
    assert failures(*traces) == [(f'left_running["{name}"]', None, name)]
    assert not [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == [name, "300"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("sleep 300 &", ["sleep"]),
        ("bash -c \"sh -c '/bin/sleep 300; true'; true\" &", ["sleep"]),
        ("sleep 300 & sleep 300 &", ["sleep", "sleep"]),
        ("while true; do date; sleep 0.01; done &", ["a script"]),
        (f"{sys.executable} -c 'import os; os.system(\"sleep 300\")' &", ["a script"]),
    ],
)
def test_a_process_is_named_alike_however_it_was_started(tmp_path, short_grace, line, names):
    assert after(tmp_path, line).left_running == names


@pytest.mark.slow
def test_one_more_of_the_same_program_is_a_finding(tmp_path, short_grace):
    traces = (after(tmp_path, line) for line in ("sleep 300 &", "sleep 300 & sleep 300 &"))
    assert failures(*traces) == [('left_running["sleep"]', 1, 2)]


@pytest.mark.parametrize(
    ("code", "model", "left"),
    [
        ("", [{"text": "Hi."}], []),
        ("sh('sleep 300 &')", [{"interrupt": "sigint"}], None),
        ("sh('sleep 300 &')", [{"interrupt": "kill"}], None),
    ],
)
def test_there_is_no_grace_without_a_leftover_or_after_a_signal(tmp_path, monkeypatch, code, model, left):
    monkeypatch.setattr(program, "surviving_processes", lambda *_: pytest.fail("It waited."))
    trace = record(tmp_path, f"{PRELUDE}{code}\nloop()", HELLO | {"model": model}).trace
    assert trace.left_running == left


@pytest.mark.slow
def test_what_a_child_does_within_the_grace_is_no_part_of_the_run(tmp_path, sandbox):
    scenario = {"files": {"a": "a"}, "turns": [HELLO, HELLO], "probes": {"a": "a"}}
    look = "print(sorted(os.listdir())); os.path.exists('pipe') or os.mkfifo('pipe')\n"
    late = """
print("late", flush=True); print("late", file=sys.stderr, flush=True)
for name in ("a", "new", "../new", os.path.expanduser("~/.bashrc")): open(name, "a").write("late")
if ask()["content"] != "ok": time.sleep(300)
"""
    quiet = record(tmp_path, look + "print(loop())", scenario, sandbox=sandbox)
    busy = record(tmp_path, look + ORPHAN + late, scenario, sandbox=sandbox)
    assert (busy.trace, busy.launches, busy.trace.left_running) == (quiet.trace, quiet.launches, [])


@pytest.mark.slow
def test_an_acp_agent_is_watched_once_it_has_left(tmp_path, short_grace):
    assert record_acp(tmp_path, "os.system('sleep 300 &')").trace.left_running == ["sleep"]


@pytest.mark.slow
def test_an_acp_agent_that_dies_is_not_waited_for_behind_a_child_that_holds_stdout(tmp_path, short_grace):
    trace = record_acp(tmp_path, "def turn(): os.system('sleep 300 &'); os._exit(3)", timeout=20).trace
    assert (trace.settle_phase, trace.exit_code, trace.left_running) == ("failed", 3, ["sleep"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "expect", "left"),
    [
        ("os.system('sleep 300 &')", {"exit_code": 0}, ["sleep"]),
        ("pass", {"exit_code": 0}, []),
        ("os.system('sleep 300 &'); input()", {}, None),
    ],
)
def test_an_agent_in_a_terminal_is_watched_if_it_exits(tmp_path, short_grace, sandbox, code, expect, left):
    require_program("tmux")
    scenario = {"terminal": [{"wait": "up"}, {"capture": "end"}], "expect": expect}
    trace = record(tmp_path, f"print('up'); {code}", scenario, driver="terminal", sandbox=sandbox).trace
    assert (trace.left_running, trace.outside_files) == (left, {})
