"""The guard's process. Its arguments are the sandbox's kind, the writable paths, `--` and a command."""

import errno
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress

from parity.base import supervisor
from parity.run.process.sandbox.guard import files, landlock, network, seccomp
from parity.run.process.sandbox.guard.notes import Notebook

LANDLOCK = "Landlock"
_PR_SET_NO_NEW_PRIVS = 38


class Guard:
    def __init__(self, kind: str, writable: Sequence[str]) -> None:
        """The first of `writable` is the run's folder."""
        # Landlock has no namespaces, so the network and the processes are the machine's own.
        self._is_shared = kind == LANDLOCK
        self._writable = [*writable, "/dev/shm" if self._is_shared else "/dev"]
        notebook = Notebook(writable[0])
        self._files = files.FileRules(self._writable, notebook)
        self._network = network.NetworkRules(self._files, notebook, is_shared=self._is_shared)
        self._namespaces = {name: os.readlink(f"/proc/self/{name}") for name in ("ns/mnt", "ns/net")}

    def confine(self, guard: socket.socket) -> None:
        """In the process that is to be guarded."""
        seccomp.checked(seccomp.libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        held = [*files.CALLS, *network.CALLS]
        if self._is_shared:
            landlock.restrict([*self._writable, *files.DEVICES, files.DEVICES_BELOW, "/proc"])
            held.append("kill")
        listener = seccomp.install(held, is_strict=self._is_shared)
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
        guard.sendmsg([b"\0"], [rights], seccomp.HANDOVER)
        os.close(listener)

    def watch(self, descriptor: int, child: int) -> None:
        """Answer calls until the child has ended."""
        listener = seccomp.Listener(descriptor)
        waiting = select.poll()
        waiting.register(descriptor, select.POLLIN)
        waiting.register(os.pidfd_open(child), select.POLLIN)
        while waiting.poll() == [(descriptor, select.POLLIN)]:
            if call := listener.receive():
                listener.answer(self._check(call))

    def _check(self, call: seccomp.SystemCall) -> int | None:
        try:
            if call.name == "kill":
                return _check_signal(call)
            if call.name in network.CALLS:
                return None if self._has_own(call, "ns/net") else self._network.check(call)
            if not self._is_shared and self._has_own(call, "ns/mnt"):
                return None
            return self._files.check(call)
        except (OSError, ValueError, OverflowError, struct.error):
            # What cannot be read is left to bubblewrap. Landlock might let it through.
            return errno.EACCES if self._is_shared else None

    def _has_own(self, call: seccomp.SystemCall, namespace: str) -> bool:
        """Whether the caller is in a sandbox of the agent's making, where names mean other things."""
        return call.link(namespace) != self._namespaces[namespace]


def _check_signal(call: seccomp.SystemCall) -> int | None:
    """Only a process below the guard can be signalled, or the group of one."""
    process = abs(call.integer(0))
    if not process or not call.integer(1):
        return None
    # A group outlives its leader.
    with suppress(FileNotFoundError, ProcessLookupError):
        while process > 1:
            with open(f"/proc/{process}/stat", "rb") as stat:
                process = int(stat.read().rpartition(b")")[2].split()[1])
            if process == os.getpid():
                return None
        return errno.ESRCH
    return None


def _become(command: list[str]) -> None:
    if command[-2:-1] == [supervisor.__file__]:
        # It needs no Python of its own.
        supervisor.main(int(command[-1]))
        os._exit(0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Bubblewrap adds it, and a warm agent would differ by it from a cold one.
    os.environ.pop("PWD", None)
    os.execv(command[0], command)


def main() -> None:
    split = sys.argv.index("--")
    kind, *writable = sys.argv[1:split]
    guard = Guard(kind, writable)
    ours, theirs = socket.socketpair()
    child = os.fork()
    if not child:
        try:
            with ours, theirs:
                guard.confine(theirs)
            _become(sys.argv[split + 1 :])
        except OSError as error:
            sys.exit(error.strerror)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    theirs.close()
    handed = socket.recv_fds(ours, 1, 1)[1]
    # A pipe or socket of the command's must close when the command closes it.
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {*handed}:
        with suppress(OSError):
            os.close(descriptor)
    ours.detach()
    if handed:
        guard.watch(handed[0], child)
    os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256)
