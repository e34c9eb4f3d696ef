"""The parent of one agent process or one build. It is a script of its own, and imports nothing of `parity`.

For a warm launch the agent's own Python runs it, so it must suit Python 3.9.

On Linux it adopts every orphan below it, so that a process which leaves its group or session can still be
ended. It also outlives a `parity` that is killed: when the control socket closes, it clears up and exits.

Its protocol on that socket: it reads a length and the marshalled (argv, environment, ports, door). Given
ports, it listens there and sends the listeners back, which lets `parity` serve inside a sandbox's network.
With `door` one more socket follows, on which each byte is answered with a new socket of that network. Each
later byte is a signal for the agent's process group. It ends by writing `exit CODE` or `error TEXT`.

Where the agent leaves processes, it stops them and writes `left CODE` instead. The next byte is then for how
many seconds they may run on, after which it kills them, and writes those that were still alive as JSON.
"""

from __future__ import annotations

import ctypes
import marshal
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

# For scripts of ours that must see nothing of the user's Python set-up.
BARE_PYTHON = (sys.executable, "-I", "-S", "-X", "utf8")
_PR_SET_CHILD_SUBREAPER = 36
# In the place of a signal: go on as if the agent had exited, and leave out what is still below it.
COUNT_AS_ENDED = 255
# Added to a number of seconds, to tell it from a signal.
RELEASE = 128
# A process's id, its parent's, and its arguments.
Listing = tuple[int, int, list[str]]
_POLL_SECONDS = 0.02
# Processes can start others faster than they are stopped.
_MAX_STOPPING_ROUNDS = 20


def order(
    argv: list[str], environment: dict[str, str], ports: Sequence[int] = (), door: bool = False
) -> bytes:
    data = marshal.dumps((argv, environment, [*ports], door))
    return b"%12d" % len(data) + data


def spawn(argv: list[str], environment: dict[str, str]) -> int:
    return os.posix_spawn(argv[0], argv, environment, setsid=True, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])


def main(control: int, spawn: Callable[[list[str], dict[str, str]], int] = spawn) -> None:
    os.set_inheritable(control, False)
    argv, environment, ports, has_door = marshal.loads(_read(control, int(_read(control, 12))))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if ports:
        _hand_over_listeners(control, ports, has_door)
    wake, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    # A handler, unlike SIG_IGN, is not inherited. It also keeps an agent's `kill $PPID` from ending us.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)
        # In a sandbox even `kill` waits for the guard, and could be interrupted.
        signal.siginterrupt(number, False)
    os.umask(0o022)
    try:
        agent = spawn(argv, environment)
    except OSError as error:
        os.write(control, f"error {error.strerror}\n".encode())
        return
    # Otherwise a write to an agent that has closed its stdin would wait on our copy.
    os.close(0)
    try:
        code = _wait(agent, control, wake)
        report = None if code is None else _see_out(agent, code, control)
    finally:
        _end_all(agent)
    if report is not None:
        with suppress(ConnectionError), open(control, "w", encoding="utf-8") as channel:
            channel.write(report + "\n")


def _read(descriptor: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := os.read(descriptor, size - len(data))):
            sys.exit()  # `parity` gave up before there was an agent.
        data += more
    return data


def _hand_over_listeners(control: int, ports: list[int], has_door: bool) -> None:
    import socket

    def make_sockets(door: socket.socket) -> None:
        with suppress(OSError):
            while door.recv(1):
                with socket.socket() as new:
                    socket.send_fds(door, [b"socket"], [new.fileno()])

    handed = [socket.create_server(("127.0.0.1", port)) for port in ports]
    if has_door:
        import threading

        ours, theirs = socket.socketpair()
        handed.append(theirs)
        threading.Thread(target=make_sockets, args=[ours], daemon=True).start()
    with socket.socket(fileno=os.dup(control)) as channel:
        socket.send_fds(channel, [b"listening"], [each.fileno() for each in handed])
        channel.recv(1)
    for each in handed:
        each.close()


def _wait(agent: int, control: int, wake: int) -> int | None:
    """The agent's exit code, or None if `parity` went away first."""
    waiting = select.poll()
    waiting.register(control, select.POLLIN)
    waiting.register(wake, select.POLLIN)
    while True:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == agent:
                return os.waitstatus_to_exitcode(ended[1])
        for descriptor, _ in waiting.poll():
            data = os.read(descriptor, 1)
            if descriptor == control:
                if not data:
                    return None
                if data[0] == COUNT_AS_ENDED:
                    return 0
                _send(-agent, data[0])


def _see_out(agent: int, code: int, control: int) -> str | None:
    """The last report, or None if `parity` wants none."""
    if not (stopped := _stop_leftovers(agent)):
        return f"exit {code}"
    try:
        os.write(control, f"left {code}\n".encode())
        # A signal for the agent may have crossed the report. `parity` then asks for nothing more.
        while (byte := os.read(control, 1)) and not byte[0] & RELEASE:
            pass
    except ConnectionError:
        return None
    if not byte:
        return None
    for process in stopped:
        _send(process, signal.SIGCONT)
    deadline = time.monotonic() + byte[0] - RELEASE
    waiting = select.poll()
    waiting.register(control, select.POLLIN)
    while (alive := _leftovers(agent)) and time.monotonic() < deadline:
        if waiting.poll(1000 * _POLL_SECONDS):
            return None
    import json

    return json.dumps([(process, parent, _arguments(process)) for process, parent in alive.items()])


def _stop_leftovers(agent: int) -> set[int]:
    stopped: set[int] = set()
    for _ in range(_MAX_STOPPING_ROUNDS):
        if not (running := _leftovers(agent).keys() - stopped):
            break
        for process in running:
            _send(process, signal.SIGSTOP)
        stopped |= running
    return stopped


def _leftovers(agent: int) -> dict[int, int]:
    """Each living process below us, and its parent, but for the agent and what is still below that."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return {}
    # A process that starts another and ends while the table is read is missed, and so is the other.
    return _below_us(agent) or _below_us(agent)


def _below_us(agent: int) -> dict[int, int]:
    parents = {process: parent for process, parent, has_ended in _processes() if not has_ended}
    parents.pop(agent, None)
    found: dict[int, int] = {}
    level = {os.getpid()}
    while level := {process for process in parents.keys() - found.keys() if parents[process] in level}:
        found |= {process: parents[process] for process in level}
    return found


def _arguments(process: int) -> list[str]:
    with suppress(OSError), open(f"/proc/{process}/cmdline", "rb") as file:  # noqa: PTH123
        return file.read().decode(errors="replace").rstrip("\0").split("\0")
    return [""]


def _end_all(agent: int) -> None:
    _send(-agent, signal.SIGKILL)
    # Each child that dies hands its own children to us, so this goes on until none is left.
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process, parent, _ in _processes():
                    if parent == os.getpid():
                        _send(process, signal.SIGKILL)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return


def _processes() -> list[tuple[int, int, bool]]:
    """Each one's id, its parent's, and whether it has ended."""
    processes = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):  # noqa: PTH208
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            state, parent, *_ = stat.read().rpartition(b")")[2].split()
            processes.append((int(name), int(parent), state == b"Z"))
    return processes


def _send(target: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


if __name__ == "__main__":
    main(int(sys.argv[1]))
