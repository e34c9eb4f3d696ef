"""Which changes to files the guard lets through."""

import errno
import os
from collections.abc import Sequence

from parity.run.process.sandbox.guard.event_log import WRITE, EventLog
from parity.run.process.sandbox.guard.seccomp import SystemCall

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx")
DEVICES_BELOW = "/dev/pts"

# OPEN and CHANGE follow a link at the end of the path. The others act on the entry itself.
OPEN, CHANGE, CHANGE_ENTRY, CREATE, REPLACE = range(5)
# For each path of a call: what is done to it, and which arguments hold its folder's descriptor and its text.
_PATHS: dict[str, list[tuple[int, int | None, int | None]]] = {
    "open": [(OPEN, None, 0)],
    "creat": [(OPEN, None, 0)],
    "openat": [(OPEN, 0, 1)],
    "truncate": [(CHANGE, None, 0)],
    "chmod": [(CHANGE, None, 0)],
    "chown": [(CHANGE, None, 0)],
    "utime": [(CHANGE, None, 0)],
    "utimes": [(CHANGE, None, 0)],
    "setxattr": [(CHANGE, None, 0)],
    "removexattr": [(CHANGE, None, 0)],
    "fchmodat": [(CHANGE, 0, 1)],
    "fchmodat2": [(CHANGE, 0, 1)],
    "fchownat": [(CHANGE, 0, 1)],
    "futimesat": [(CHANGE, 0, 1)],
    "utimensat": [(CHANGE, 0, 1)],
    "fchmod": [(CHANGE, 0, None)],
    "fchown": [(CHANGE, 0, None)],
    "fsetxattr": [(CHANGE, 0, None)],
    "fremovexattr": [(CHANGE, 0, None)],
    "unlink": [(CHANGE_ENTRY, None, 0)],
    "rmdir": [(CHANGE_ENTRY, None, 0)],
    "lchown": [(CHANGE_ENTRY, None, 0)],
    "lsetxattr": [(CHANGE_ENTRY, None, 0)],
    "lremovexattr": [(CHANGE_ENTRY, None, 0)],
    "unlinkat": [(CHANGE_ENTRY, 0, 1)],
    "mkdir": [(CREATE, None, 0)],
    "mknod": [(CREATE, None, 0)],
    "mkdirat": [(CREATE, 0, 1)],
    "mknodat": [(CREATE, 0, 1)],
    "link": [(CREATE, None, 1)],
    "symlink": [(CREATE, None, 1)],
    "linkat": [(CREATE, 2, 3)],
    "symlinkat": [(CREATE, 1, 2)],
    "rename": [(CHANGE_ENTRY, None, 0), (REPLACE, None, 1)],
    "renameat": [(CHANGE_ENTRY, 0, 1), (REPLACE, 2, 3)],
    "renameat2": [(CHANGE_ENTRY, 0, 1), (REPLACE, 2, 3)],
}
CALLS = tuple(_PATHS)
# The argument with a call's flags.
_FLAGS = {"open": 1, "openat": 2, "fchmodat2": 3, "fchownat": 4, "utimensat": 3}
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_OWN_PROCESS = {"/proc/self/": "", "/proc/thread-self/": "", "/dev/fd/": "fd/"}


class FileRules:
    def __init__(self, writable: Sequence[str], log: EventLog) -> None:
        """A path that starts with `!` is an exception: it is not writable."""
        # The longest first, since that one decides.
        self._prefixes = sorted((path.rstrip("/") + "/" for path in writable), key=len, reverse=True)
        self._log = log

    def allows(self, path: str) -> bool:
        for prefix in self._prefixes:
            if (path + "/").startswith(prefix.removeprefix("!")):
                return not prefix.startswith("!")
        return False

    def check(self, call: SystemCall) -> int | None:
        """Return the errno with which the call fails, or None to let it through."""
        flags = call.integer(_FLAGS[call.name]) if call.name in _FLAGS else 0
        for action, folder_index, text_index in _PATHS[call.name]:
            if action == CHANGE and flags & _AT_SYMLINK_NOFOLLOW:
                action = CHANGE_ENTRY
            text = "" if text_index is None else call.text(text_index)
            path = resolve_path(call, text, folder_index, action)
            if self.allows(path) or _is_pseudo_file(path, action):
                continue
            if action == OPEN and (call.name == "creat" or flags & os.O_CREAT):
                action = REPLACE
            if not _fails_anyway(path, action):
                self._log.write(WRITE, path)
                return errno.EROFS
        return None


def resolve_path(call: SystemCall, text: str, folder_index: int | None = None, action: int = OPEN) -> str:
    """Return the real path that `text` names for the calling process."""
    for start, below in _OWN_PROCESS.items():
        if text.startswith(start):
            text = f"/proc/{call.process}/{below}{text.removeprefix(start)}"
    if not text.startswith("/"):
        descriptor = _AT_FDCWD if folder_index is None else call.integer(folder_index)
        link = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
        text = f"/proc/{call.process}/{link}/{text}"
    if action in (OPEN, CHANGE):
        return os.path.realpath(text)
    folder, name = os.path.split(text.rstrip("/"))
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _is_pseudo_file(path: str, action: int) -> bool:
    """Return whether the path is a pipe, a process's own settings, a terminal or the like."""
    is_of_a_process = path.startswith("/proc/") and path.split("/")[2].isdigit()
    return is_of_a_process or path.startswith(DEVICES_BELOW + "/") or (action == OPEN and path in DEVICES)


def _fails_anyway(path: str, action: int) -> bool:
    """Return whether the call would fail without us. `mkdir -p` relies on the kernel's own error."""
    if action in (OPEN, CHANGE, CHANGE_ENTRY):
        return not os.path.lexists(path)
    return not os.path.isdir(os.path.dirname(path)) or (action == CREATE and os.path.lexists(path))
