"""The parent process of one agent or one build. This is a script of its own, and imports nothing of `parity`.

For a warm launch the agent's own Python runs this file, so it must suit Python 3.9.

On Linux the supervisor adopts every orphan below it, so that a process which leaves its group or session can
still be ended. It also outlives a `parity` that is killed: when the control socket closes, the supervisor
cleans up and exits.

The protocol on the control socket:

1. The supervisor reads a length and the marshalled (argv, environment, ports, door).
2. Given ports, it listens there and sends the listeners back, which lets `parity` serve inside a sandbox's
   network. With `door` one more socket follows, on which each byte is answered with a new socket of that
   network.
3. Each later byte is a signal for the agent's process group.
4. The supervisor ends by writing `exit CODE` or `error TEXT`.
5. If the agent left processes behind, the supervisor stops them and writes `left CODE` instead. The next byte
   says for how many seconds they may run on. The supervisor then kills them, and writes those that were still
   alive as JSON.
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

# The command for scripts of ours that must see nothing of the user's Python set-up.
BARE_PYTHON = (sys.executable, "-I", "-S", "-X", "utf8")
_PR_SET_CHILD_SUBREAPER = 36
# Sent in the place of a signal: go on as if the agent had exited, and do not report its descendants.
COUNT_AS_ENDED = 255
# Added to a number of seconds, to tell it from a signal.
RELEASE = 128
# A process's id, its parent's, and its arguments.
ProcessInfo = tuple[int, int, list[str]]
# Beside the folder that an agent starts in. `run/process/tracers/tracer.cjs` says what it holds for us.
COVERAGE_FOLDER = ".parity-coverage"
_LENGTH_DIGITS = 12
_POLL_SECONDS = 0.02
# Processes can start others faster than they are stopped.
_MAX_STOPPING_ROUNDS = 20
# How long Node gets to save its coverage: before an interrupt, before any other signal, and while it sleeps.
_SAVING_SECONDS = {"interrupt": 0.5, "other": 3.0, "asleep": 0.25}


class NodeTracers:
    """The Node processes of this launch that count their lines, and lose the counts to a signal."""

    def __init__(self) -> None:
        self._folder = os.path.join(os.path.dirname(os.getcwd()), COVERAGE_FOLDER)  # noqa: PTH109, PTH118, PTH120
        self._start = time.time()

    def save(self, limit: float = _SAVING_SECONDS["other"]) -> None:
        """Have each of them save, and wait for that."""
        deadline = time.monotonic() + limit
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in list(entries):
                process, _, state = entry.name.partition(".")
                with suppress(OSError, ValueError, OverflowError):
                    # An earlier launch's process id may be another process's by now.
                    if state == "ready" and int(process) > 1 and entry.stat().st_mtime > self._start:
                        self._ask(int(process), deadline)

    def _ask(self, process: int, deadline: float) -> None:
        asked = f"{self._folder}/{process}.asked"
        os.rename(f"{self._folder}/{process}.ready", asked)  # noqa: PTH104
        os.kill(process, signal.SIGURG)
        pause = _POLL_SECONDS / 10
        asleep = 0.0
        # One that sleeps on is in a blocking call, and cannot answer.
        while (
            os.access(asked, os.F_OK) and time.monotonic() < deadline and asleep < _SAVING_SECONDS["asleep"]
        ):
            state = state_and_parent(process)[0] if sys.platform == "linux" else b"R"
            if state in (b"Z", b"T"):
                return
            asleep = asleep + pause if state == b"S" else 0
            time.sleep(pause)


def order(
    argv: list[str], environment: dict[str, str], ports: Sequence[int] = (), door: bool = False
) -> bytes:
    """Return the first message of the protocol, which tells the supervisor what to start."""
    data = marshal.dumps((argv, environment, [*ports], door))
    return b"%*d" % (_LENGTH_DIGITS, len(data)) + data


def spawn(argv: list[str], environment: dict[str, str]) -> int:
    return os.posix_spawn(argv[0], argv, environment, setsid=True, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])


def main(control: int, spawn: Callable[[list[str], dict[str, str]], int] = spawn) -> None:
    os.set_inheritable(control, False)
    length = int(_read_exactly(control, _LENGTH_DIGITS))
    argv, environment, ports, has_door = marshal.loads(_read_exactly(control, length))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    open_door = _hand_over_listeners(control, ports, has_door) if ports else None
    wakeup_reader, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
    # A handler, unlike SIG_IGN, is not inherited. It also keeps an agent's `kill $PPID` from ending us.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)
        # In a sandbox even `kill` waits for the guard, and could be interrupted.
        signal.siginterrupt(number, False)
    os.umask(0o022)
    tracers = NodeTracers()
    try:
        agent = spawn(argv, environment)
    except OSError as error:
        os.write(control, f"error {error.strerror}\n".encode())
        return
    # Only now, since a warm launch is forked, which is safe with one thread alone.
    if open_door:
        open_door()
    # Otherwise a write to an agent that has closed its stdin would wait on our copy.
    os.close(0)
    try:
        code = _wait_for_agent(agent, control, wakeup_reader, tracers)
        tracers.save()
        report = None if code is None else _report_ending(agent, code, control)
    finally:
        _kill_all(agent)
    if report is not None:
        with suppress(ConnectionError), open(control, "w", encoding="utf-8") as channel:
            channel.write(report + "\n")


def _read_exactly(descriptor: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        more = os.read(descriptor, size - len(data))
        if not more:
            sys.exit()  # `parity` gave up before there was an agent.
        data += more
    return data


def _hand_over_listeners(control: int, ports: list[int], has_door: bool) -> Callable[[], None] | None:
    """Send the listeners to `parity`. With a door, return the function that starts to serve it."""
    import socket

    def make_sockets(door: socket.socket) -> None:
        with suppress(OSError):
            while door.recv(1):
                with socket.socket() as new:
                    socket.send_fds(door, [b"socket"], [new.fileno()])

    sockets = [socket.create_server(("127.0.0.1", port)) for port in ports]
    open_door = None
    if has_door:
        import threading

        ours, theirs = socket.socketpair()
        sockets.append(theirs)
        open_door = threading.Thread(target=make_sockets, args=[ours], daemon=True).start
    with socket.socket(fileno=os.dup(control)) as channel:
        socket.send_fds(channel, [b"listening"], [each.fileno() for each in sockets])
        channel.recv(1)
    for each in sockets:
        each.close()
    return open_door


def _wait_for_agent(agent: int, control: int, wakeup_reader: int, tracers: NodeTracers) -> int | None:
    """Relay signals to the agent until it ends. Return its exit code, or None if `parity` left first."""
    waiting = select.poll()
    waiting.register(control, select.POLLIN)
    waiting.register(wakeup_reader, select.POLLIN)
    while True:
        child, status = os.waitpid(-1, os.WNOHANG)
        if child == agent:
            return os.waitstatus_to_exitcode(status)
        if child:
            continue  # An orphan has ended, and more may have.
        for descriptor, _ in waiting.poll():
            data = os.read(descriptor, 1)
            if descriptor == control:
                if not data:
                    return None
                if data[0] == COUNT_AS_ENDED:
                    return 0
                tracers.save(_SAVING_SECONDS["interrupt" if data[0] == signal.SIGINT else "other"])
                _send_signal(-agent, data[0])


def _report_ending(agent: int, code: int, control: int) -> str | None:
    """Deal with the processes that the agent left. Return the last report, or None if `parity` wants none."""
    stopped = _stop_leftovers(agent)
    if not stopped:
        return f"exit {code}"
    try:
        os.write(control, f"left {code}\n".encode())
        seconds = _read_release(control)
    except ConnectionError:
        return None
    if seconds is None:
        return None

    for process in stopped:
        _send_signal(process, signal.SIGCONT)
    deadline = time.monotonic() + seconds
    waiting = select.poll()
    waiting.register(control, select.POLLIN)
    alive = _leftovers(agent)
    while alive and time.monotonic() < deadline:
        if waiting.poll(1000 * _POLL_SECONDS):
            return None
        alive = _leftovers(agent)
    import json

    return json.dumps([(process, parent, _arguments(process)) for process, parent in alive.items()])


def _read_release(control: int) -> int | None:
    """Return for how many seconds the leftovers may run on, or None if `parity` closed the socket."""
    while byte := os.read(control, 1):
        # Any other byte is a signal for the agent that crossed our report. `parity` then asks for no more.
        if byte[0] & RELEASE:
            return byte[0] - RELEASE
    return None


def _stop_leftovers(agent: int) -> set[int]:
    stopped: set[int] = set()
    for _ in range(_MAX_STOPPING_ROUNDS):
        running = _leftovers(agent).keys() - stopped
        if not running:
            break
        for process in running:
            _send_signal(process, signal.SIGSTOP)
        stopped |= running
    return stopped


def _leftovers(agent: int) -> dict[int, int]:
    """Map each living process below us to its parent, except the agent and the processes still below it."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return {}
    # Look twice: if a process starts a child and ends while the table is read, both are missed.
    return _descendants(agent) or _descendants(agent)


def _descendants(agent: int) -> dict[int, int]:
    parents = {process: parent for process, parent, has_ended in _process_table() if not has_ended}
    parents.pop(agent, None)
    found: dict[int, int] = {}
    level = {os.getpid()}
    while level:
        level = {process for process in parents.keys() - found.keys() if parents[process] in level}
        found |= {process: parents[process] for process in level}
    return found


def _arguments(process: int) -> list[str]:
    with suppress(OSError), open(f"/proc/{process}/cmdline", "rb") as file:  # noqa: PTH123
        return file.read().decode(errors="replace").rstrip("\0").split("\0")
    return [""]


def _kill_all(agent: int) -> None:
    _send_signal(-agent, signal.SIGKILL)
    # Each child that dies hands its own children to us, so this goes on until none is left.
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process, parent, _ in _process_table():
                    if parent == os.getpid():
                        _send_signal(process, signal.SIGKILL)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return


def _process_table() -> list[tuple[int, int, bool]]:
    """Return each process's id, its parent's id, and whether it has ended. Only Linux lists any."""
    if sys.platform != "linux":
        return []
    processes = []
    for name in os.listdir("/proc"):  # noqa: PTH208
        if not name.isdigit():
            continue
        with suppress(OSError, ValueError):
            state, parent = state_and_parent(int(name))
            processes.append((int(name), parent, state == b"Z"))
    return processes


def state_and_parent(process: int) -> tuple[bytes, int]:
    with open(f"/proc/{process}/stat", "rb") as stat:  # noqa: PTH123
        # The fields follow the program's name, which is in brackets and may hold anything.
        state, parent, *_ = stat.read().rpartition(b")")[2].split()
    return state, int(parent)


def _send_signal(target: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


if __name__ == "__main__":
    main(int(sys.argv[1]))
