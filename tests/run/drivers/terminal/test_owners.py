"""A terminal that belongs to another process: one that a person watches, and one whose owner is killed."""

import json
import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.programs import REPO, require_sandbox
from tests.run.drivers.terminal.tuis import STAY

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tmux")]
_OWNER = """
import json, pathlib, sys
from tests.run.drivers.terminal.tuis import play
folder = pathlib.Path(sys.argv[1])
code, actions, settings = json.loads(sys.argv[2])
(folder / "trace.json").write_text(play(folder, code, *actions, **settings).to_json())
"""


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def start(stack, folder, temp, code, actions, settings=None, **streams):
    folder.mkdir()
    owner = subprocess.Popen(
        [sys.executable, "-c", _OWNER, str(folder), json.dumps([code, actions, settings or {}])],
        cwd=REPO,
        env=os.environ | {"TMPDIR": str(temp), "TERM": "xterm"},
        **streams,
    )
    stack.callback(owner.wait)
    stack.callback(owner.kill)
    return owner


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process, argument=None):
    try:
        is_running = process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return is_running and (argument is None or argument in process.cmdline())
    except psutil.NoSuchProcess:
        return False


def test_only_a_dead_owners_terminal_is_cleared(tmp_path, stack):
    temp = tmp_path / "temp"
    temp.mkdir()
    code, actions = "open('up', 'w')" + STAY, [{"wait": "never"}, {"capture": "a"}]
    live, dead = (
        start(stack, tmp_path / name, temp, code, actions, {"sandbox": False}) for name in ("live", "dead")
    )
    until(lambda: len(list(temp.glob("*/workspace/up"))) == 2)
    kept, left = (psutil.Process(owner.pid).children(recursive=True) for owner in (live, dead))
    # The supervisor would clear up by itself. This leaves the work to a later run.
    dead.send_signal(signal.SIGSTOP)
    next(each for each in left if "supervisor" in " ".join(each.cmdline())).kill()
    dead.kill()
    dead.wait()
    assert any(is_alive(each, "-D") for each in left)

    assert start(stack, tmp_path / "later", temp, "print('hi')", [{"capture": "a"}]).wait() == 0

    until(lambda: not any(map(is_alive, left)))
    assert all(map(is_alive, kept))
    assert [tag.read_text() for tag in temp.glob("*/owner.pid")] == [f"{live.pid}\n"]
    live.kill()
    until(lambda: not any(map(is_alive, kept)))


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_person_watches_types_and_closes_it_without_changing_its_size(tmp_path, stack, sandbox):
    if sandbox:
        require_sandbox()
    ours, theirs = os.openpty()
    for descriptor in (ours, theirs):
        stack.callback(os.close, descriptor)
    termios.tcsetwinsize(theirs, (20, 70))
    before, shown = termios.tcgetattr(theirs), bytearray()

    def sees(text):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 2**16))
        return text in shown

    code = "print('Name?'); print('Hi', input(), *os.get_terminal_size())" + STAY
    # Any run would be over this timeout, were it counted while the person is there.
    settings = {"interactive": True, "timeout": 0.3, "sandbox": sandbox}
    owner = start(
        stack,
        tmp_path / "a",
        tmp_path,
        code,
        [{"wait": "Hi"}, {"capture": "a"}],
        settings,
        stdin=theirs,
        stdout=theirs,
    )
    until(lambda: sees(b"Name?"))
    os.write(ours, b"Ada\r")
    until(lambda: sees(b"is over"))
    assert owner.poll() is None
    os.write(ours, b"\x1d")
    until(lambda: sees(b"") and owner.poll() is not None)

    trace = json.loads((tmp_path / "a/trace.json").read_text())
    assert (trace["settle_phase"], trace["screens"]["a"]["lines"]) == (
        "completed",
        ["Name?", "Ada", "Hi Ada 80 24"],
    )
    assert termios.tcgetattr(theirs) == before
