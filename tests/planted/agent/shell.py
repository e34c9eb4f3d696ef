"""The bash tool, and asking before a dangerous command."""

import os
import re
import signal
import sys
from pathlib import Path

from .failure import ToolError
from .switches import on

_DANGEROUS = re.compile(r"\brm\s+-\w*r")
_approved = []


def bash(command):
    if _DANGEROUS.search(command) and not _is_approved(command):
        raise ToolError("the user did not allow this command")
    data, status = _through_pipe(command) if on("waits-for-background-child") else _through_file(command)
    output = data.decode("utf-8", "strict" if on("output-must-be-utf8") else "replace")
    if status and not on("exit-status-ignored"):
        raise ToolError(f"exit status {status}\n{output}")
    return output


def _is_approved(command):
    if _approved and on("approval-covers-later-commands"):
        return True
    print(f"Allow `{command}`? [y/n] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not on("approval-keeps-line-end"):
        answer = answer.strip()
    if answer == "y" or (answer and on("any-answer-approves")):
        _approved.append(command)
        return True
    return False


def _through_file(command):
    """A background child keeps a pipe open after its shell has ended. A file has no such wait."""
    path = Path(os.environ["TMPDIR"], f"output-{os.urandom(6).hex()}")
    try:
        with path.open("wb") as output:
            status = _wait(_start(command, output.fileno()))
        return path.read_bytes(), status
    finally:
        path.unlink()


def _through_pipe(command):
    reading, writing = os.pipe()
    pid = _start(command, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as output:
        return output.read(), _wait(pid)


def _start(command, output):
    actions = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, output, 1),
    ]
    if not on("stderr-not-captured"):
        actions.append((os.POSIX_SPAWN_DUP2, output, 2))
    return os.posix_spawnp("bash", ["bash", "-c", command], os.environ, file_actions=actions, setpgroup=0)


def _wait(pid):
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except KeyboardInterrupt:
        os.killpg(pid, signal.SIGKILL)
        raise
