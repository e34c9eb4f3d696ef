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
from parity.run.process.sandbox.guard import file_rules, landlock, network_rules, seccomp
from parity.run.process.sandbox.guard.event_log import EventLog

LANDLOCK = "Landlock"
_PR_SET_NO_NEW_PRIVS = 38


class Guard:
    def __init__(self, kind: str, writable: Sequence[str]) -> None:
        """The first of `writable` is the run's folder."""
        # Landlock has no namespaces, so the network and the processes are the machine's own.
        self._is_shared = kind == LANDLOCK
        self._writable = [*writable, "/dev/shm" if self._is_shared else "/dev"]
        log = EventLog(writable[0])
        self._files = file_rules.FileRules(self._writable, log)
        self._network = network_rules.NetworkRules(self._files, log, is_shared=self._is_shared)
        self._namespaces = {name: os.readlink(f"/proc/self/{name}") for name in ("ns/mnt", "ns/net")}

    def confine(self, guard: socket.socket) -> None:
        """Restrict the calling process, and send the seccomp listener to the guard over the socket."""
        seccomp.checked(seccomp.libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        intercepted = [*file_rules.CALLS, *network_rules.CALLS]
        if self._is_shared:
            landlock.restrict([*self._writable, *file_rules.DEVICES, file_rules.DEVICES_BELOW, "/proc"])
            intercepted.append("kill")
        listener = seccomp.install(intercepted, is_strict=self._is_shared)
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
        guard.sendmsg([b"\0"], [rights], seccomp.HANDOVER)
        os.close(listener)

    def watch(self, descriptor: int, child: int) -> None:
        """Answer calls until the child has ended."""
        listener = seccomp.Listener(descriptor)
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        poller.register(os.pidfd_open(child), select.POLLIN)
        while poller.poll() == [(descriptor, select.POLLIN)]:
            call = listener.receive()
            if call:
                listener.answer(self._check(call))

    def _check(self, call: seccomp.SystemCall) -> int | None:
        """Return the errno with which the call fails, or None to let it through."""
        try:
            if call.name == "kill":
                return _check_signal(call)
            if call.name in network_rules.CALLS:
                return None if self._has_own_namespace(call, "ns/net") else self._network.check(call)
            if not self._is_shared and self._has_own_namespace(call, "ns/mnt"):
                return None
            return self._files.check(call)
        except (OSError, ValueError, OverflowError, struct.error):
            # What cannot be read is left to bubblewrap. Landlock might let it through.
            return errno.EACCES if self._is_shared else None

    def _has_own_namespace(self, call: seccomp.SystemCall, namespace: str) -> bool:
        """Return whether the caller is in a sandbox of the agent's making, where names differ."""
        return call.link(namespace) != self._namespaces[namespace]


def _check_signal(call: seccomp.SystemCall) -> int | None:
    """Allow a signal only to a descendant of the guard, or to the group of one."""
    process = abs(call.integer(0))
    signal_number = call.integer(1)
    if not process or not signal_number:
        return None
    # A group outlives its leader.
    with suppress(FileNotFoundError, ProcessLookupError):
        while process > 1:
            with open(f"/proc/{process}/stat", "rb") as stat:
                fields_after_name = stat.read().rpartition(b")")[2].split()
            process = int(fields_after_name[1])  # The parent.
            if process == os.getpid():
                return None
        return errno.ESRCH
    return None


def _exec_command(command: list[str]) -> None:
    if command[-2:-1] == [supervisor.__file__]:
        # The supervisor runs in this process, which saves starting another Python.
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
    guard_end, child_end = socket.socketpair()
    child = os.fork()
    if not child:
        try:
            with guard_end, child_end:
                guard.confine(child_end)
            _exec_command(sys.argv[split + 1 :])
        except OSError as error:
            sys.exit(error.strerror)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    child_end.close()
    received = socket.recv_fds(guard_end, 1, 1)[1]
    # A pipe or socket of the command's must close when the command closes it.
    open_descriptors = {int(name) for name in os.listdir("/proc/self/fd")}
    for descriptor in open_descriptors - set(received):
        with suppress(OSError):
            os.close(descriptor)
    guard_end.detach()
    if received:
        guard.watch(received[0], child)
    _, status = os.waitpid(child, 0)
    os._exit(os.waitstatus_to_exitcode(status) % 256)
