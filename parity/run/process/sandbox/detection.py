"""Finding the sandbox that works on this machine. None is used before it has passed a trial."""

import shutil
import socket
import subprocess
import sys
import threading
from functools import cache
from importlib import import_module
from typing import NamedTuple

from parity.base.errors import ParityError
from parity.base.printable_text import print_notice
from parity.base.supervisor import BARE_PYTHON
from parity.run.folders import throwaway_folders
from parity.run.process.sandbox.confinement import BARE_BUBBLEWRAP, BUBBLEWRAP, LANDLOCK, Confinement, Sandbox
from parity.run.process.sandbox.refusals import read_guard_events

_TRIAL = """
import socket, sys
open("inside", "w")
file, address = sys.argv[1], ("127.0.0.1", int(sys.argv[2]))
for attempt in (lambda: open(file, "w"), lambda: socket.socket().connect(address)):
    try:
        attempt()
    except OSError:
        continue
    sys.exit("it let a write or a connection out")
print("held")
"""
_TRIAL_SECONDS = 60
_choosing = threading.Lock()


class _Choice(NamedTuple):
    sandbox: Sandbox | None
    # Why each of the others does not work.
    problems: list[str]


def working_sandbox() -> Sandbox | None:
    with _choosing:
        return _choose().sandbox


def no_sandbox_error(subject: str, way_out: str) -> ParityError:
    """Return the error for `subject` needing a sandbox. `way_out` says what to do without one."""
    lines = [f"{subject}, and none works here:", *(f"  {problem}" for problem in _choose().problems)]
    lines.append("Run it on Linux 5.19 or later, or install bubblewrap there (apt install bubblewrap).")
    return ParityError("\n".join([*lines, way_out]))


@cache
def _choose() -> _Choice:
    if sys.platform != "linux":
        return _Choice(None, ["The sandboxes need Linux."])
    # In a sandbox the guard cannot store its bytecode, and would be compiled for each launch.
    import_module("parity.run.process.sandbox.guard.main")
    problems = {}
    for sandbox in (BUBBLEWRAP, LANDLOCK, BARE_BUBBLEWRAP):
        problem = why_unsound(sandbox)
        if not problem:
            print_notice(f"Sandbox: {sandbox.name}. It does not stop an agent from {sandbox.does_not_stop}.")
            return _Choice(sandbox, [])
        problems[sandbox.name] = f"{sandbox.name}: {problem}"
    return _Choice(None, [*problems.values()])


def why_unsound(sandbox: Sandbox) -> str | None:
    """Try the sandbox out, and return why it cannot be used, or None if it can.

    A write outside it and a connection to a listener of our own must both fail, and the guard must log both.
    """
    if sandbox.has_namespaces and not shutil.which("bwrap"):
        return "bwrap is not on PATH"
    with (
        throwaway_folders() as inside,
        throwaway_folders() as outside,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        file = outside.workspace / "written"
        trial = [*BARE_PYTHON, "-c", _TRIAL, str(file), str(listener.getsockname()[1])]
        try:
            outcome = subprocess.run(
                [*Confinement(sandbox, inside).command_prefix(), *trial],
                cwd=inside.workspace,
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TRIAL_SECONDS,
                start_new_session=True,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"it did not start ({type(error).__name__})"
        if outcome.stdout != "held\n" or file.exists():
            return outcome.stderr.strip().rpartition("\n")[2] or "it did not start"
        if sandbox.has_guard and len(read_guard_events(inside).refused) != 2:
            return "its refusals cannot be seen"
    return None
