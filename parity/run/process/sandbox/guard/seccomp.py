"""A seccomp filter that holds some system calls until the guard has answered them."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from collections.abc import Collection
from contextlib import suppress

libc = ctypes.CDLL(None, use_errno=True)

# Each call's number on x86-64 and on AArch64, which lacks the older calls.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "bind": (49, 200),
    "chmod": (90, None),
    "chown": (92, None),
    "connect": (42, 203),
    "creat": (85, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "kill": (62, 129),
    "lchown": (94, None),
    "link": (86, None),
    "linkat": (265, 37),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "open": (2, None),
    "openat": (257, 56),
    "prctl": (157, 167),
    "removexattr": (197, 14),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "rmdir": (84, None),
    "seccomp": (317, 277),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setxattr": (188, 5),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "truncate": (76, 45),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
# The column above, and the kernel's AUDIT_ARCH value.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

# From linux/filter.h, linux/seccomp.h and linux/prctl.h.
# BPF operations.
_LOAD = 0x20
_IF_EQUAL = 0x15
_IF_ANY_BIT = 0x45
_RETURN = 0x06
_INSTRUCTION_BYTES = 8
# What a filter returns.
_ALLOW = 0x7FFF0000
_NOTIFY = 0x7FC00000
_FAIL = 0x00050000
# Offsets in `seccomp_data`.
_NUMBER_AT = 0
_MACHINE_AT = 4
_ARGUMENTS_AT = 16
# The operation of the seccomp call, and its flags.
_SET_MODE_FILTER = 1
_SPEC_ALLOW = 4
_NEW_LISTENER = 8
_WAIT_KILLABLE_RECV = 32
# The listener's ioctls, and their flags.
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_SET_FLAGS = 0x40082104
_CONTINUE = 1
_SYNC_WAKE_UP = 1
_PR_SET_DUMPABLE = 4
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# A message with just these flags is not held, or the filter's descriptor could never reach the guard.
HANDOVER = socket.MSG_EOR | socket.MSG_DONTROUTE | socket.MSG_NOSIGNAL
_MAX_PATH_BYTES = 4096


class SystemCall:
    """A system call that waits for its answer. Its methods raise OSError if its process cannot be read."""

    def __init__(self, name: str, process: int, arguments: list[int]) -> None:
        self.name = name
        self.process = process
        self.arguments = arguments

    def integer(self, index: int) -> int:
        return ctypes.c_int(self.arguments[index]).value

    def memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.process}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)

    def text(self, index: int) -> str:
        """Return the string that an argument points to."""
        if not self.arguments[index]:
            return ""
        data = self.memory(self.arguments[index], _MAX_PATH_BYTES)
        return os.fsdecode(data.partition(b"\0")[0])

    def link(self, name: str) -> str:
        """Return what `cwd`, `fd/3` or `ns/net` leads to for the calling process."""
        return os.readlink(f"/proc/{self.process}/{name}")


class Listener:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._names = {number: name for name, number in _call_numbers().items()}
        self._notification_id = 0
        # From Linux 6.6, this saves a switch of cores in each answer.
        with suppress(OSError):
            fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self) -> SystemCall | None:
        """Return the next call, or None if its process has been interrupted or has ended meanwhile."""
        notification = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self._descriptor, _RECEIVE, notification)
        except (FileNotFoundError, InterruptedError):
            return None
        self._notification_id, process, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
        return SystemCall(self._names[number], process, arguments)

    def answer(self, error: int | None) -> None:
        """Answer the latest call. With None it is carried out; otherwise it gives that errno, even 0."""
        flags = _CONTINUE if error is None else 0
        response = struct.pack("=QqiI", self._notification_id, 0, -(error or 0), flags)
        with suppress(FileNotFoundError):
            fcntl.ioctl(self._descriptor, _SEND, response)


def install(intercepted: Collection[str], *, is_strict: bool) -> int:
    """Filter this process and all that it starts. Returns the descriptor for a `Listener`.

    With `is_strict`, a program for another processor, whose calls have other numbers, can make none.
    """
    numbers = _call_numbers()
    foreign = (_FAIL | errno.ENOSYS) if is_strict else _ALLOW
    machine = _MACHINES[os.uname().machine][1]
    program = (
        _instruction(_LOAD, _MACHINE_AT)
        + _instruction(_IF_EQUAL, machine, if_so=1)
        + _instruction(_RETURN, foreign)
    )
    program += _instruction(_LOAD, _NUMBER_AT)
    rules = dict.fromkeys(intercepted, _instruction(_RETURN, _NOTIFY)) | {
        "open": _branch_on_argument(1, _IF_ANY_BIT, _WRITING, _NOTIFY, _ALLOW),
        "openat": _branch_on_argument(2, _IF_ANY_BIT, _WRITING, _NOTIFY, _ALLOW),
        "sendmsg": _branch_on_argument(2, _IF_EQUAL, HANDOVER, _ALLOW, _NOTIFY),
        # The guard could not read a process that had made itself undumpable, as Codex does.
        "prctl": _branch_on_argument(0, _IF_EQUAL, _PR_SET_DUMPABLE, _FAIL, _ALLOW),
        # What goes through io_uring passes no filter. Programs do without it, as they must in Docker.
        "io_uring_setup": _instruction(_RETURN, _FAIL | errno.ENOSYS),
    }
    for name, rule in rules.items():
        if name in numbers:
            program += _instruction(_IF_EQUAL, numbers[name], if_not=len(rule) // _INSTRUCTION_BYTES) + rule
    program += _instruction(_RETURN, _ALLOW)

    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(code))
    flags = _NEW_LISTENER | _SPEC_ALLOW
    # From Linux 5.19, a signal does not interrupt a call that the guard is looking at.
    with suppress(OSError):
        return checked(
            libc.syscall(numbers["seccomp"], _SET_MODE_FILTER, flags | _WAIT_KILLABLE_RECV, header)
        )
    return checked(libc.syscall(numbers["seccomp"], _SET_MODE_FILTER, flags, header))


def checked(result: int) -> int:
    """Return a C function's result, or raise its errno if it failed."""
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _call_numbers() -> dict[str, int]:
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise OSError(errno.ENOSYS, f"the system calls of {machine} are not known")
    column = _MACHINES[machine][0]
    own = {name: row[column] for name, row in _NUMBERS.items()}
    return {name: number for name, number in own.items() if number is not None}


def _instruction(operation: int, value: int, *, if_so: int = 0, if_not: int = 0) -> bytes:
    """Return one BPF instruction. A test skips `if_so` or `if_not` instructions."""
    return struct.pack("=HBBI", operation, if_so, if_not, value)


def _branch_on_argument(index: int, test: int, value: int, if_so: int, if_not: int) -> bytes:
    """Return the instructions that test one argument, and return `if_so` or `if_not`."""
    instructions = _instruction(_LOAD, _ARGUMENTS_AT + 8 * index) + _instruction(test, value, if_not=1)
    return instructions + _instruction(_RETURN, if_so) + _instruction(_RETURN, if_not)
