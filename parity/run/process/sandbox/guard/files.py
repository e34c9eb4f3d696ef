"""Which changes to files the guard lets through."""

import errno
import os
from collections.abc import Sequence

from parity.run.process.sandbox.guard.notes import WRITE, Notebook
from parity.run.process.sandbox.guard.seccomp import SystemCall

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx")
DEVICES_BELOW = "/dev/pts"

# OPEN and CHANGE follow a link at the end of the path. The others act on the entry itself.
OPEN, CHANGE, CHANGE_ENTRY, CREATE, REPLACE = range(5)
# For each path of a call: what is done to it, and which arguments hold its folder's descriptor and its text.
_PATHS: dict[str, list[tuple[int, int | None, int | None]]] = {
    **{name: [(OPEN, None, 0)] for name in ("open", "creat")},
    "openat": [(OPEN, 0, 1)],
    **{
        name: [(CHANGE, None, 0)]
        for name in ("truncate", "chmod", "chown", "utime", "utimes", "setxattr", "removexattr")
    },
    **{name: [(CHANGE, 0, 1)] for name in ("fchmodat", "fchmodat2", "fchownat", "futimesat", "utimensat")},
    **{name: [(CHANGE, 0, None)] for name in ("fchmod", "fchown", "fsetxattr", "fremovexattr")},
    **{
        name: [(CHANGE_ENTRY, None, 0)] for name in ("unlink", "rmdir", "lchown", "lsetxattr", "lremovexattr")
    },
    "unlinkat": [(CHANGE_ENTRY, 0, 1)],
    **{name: [(CREATE, None, 0)] for name in ("mkdir", "mknod")},
    **{name: [(CREATE, 0, 1)] for name in ("mkdirat", "mknodat")},
    **{name: [(CREATE, None, 1)] for name in ("link", "symlink")},
    "linkat": [(CREATE, 2, 3)],
    "symlinkat": [(CREATE, 1, 2)],
    "rename": [(CHANGE_ENTRY, None, 0), (REPLACE, None, 1)],
    **{name: [(CHANGE_ENTRY, 0, 1), (REPLACE, 2, 3)] for name in ("renameat", "renameat2")},
}
CALLS = tuple(_PATHS)
# The argument with a call's flags.
_FLAGS = {"open": 1, "openat": 2, "fchmodat2": 3, "fchownat": 4, "utimensat": 3}
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_OWN_PROCESS = {"/proc/self/": "", "/proc/thread-self/": "", "/dev/fd/": "fd/"}


class FileRules:
    def __init__(self, writable: Sequence[str], notebook: Notebook) -> None:
        """A path after `!` is an exception to the others."""
        # The longest first, since that one decides.
        self._places = sorted((path.rstrip("/") + "/" for path in writable), key=len, reverse=True)
        self._notebook = notebook

    def allows(self, path: str) -> bool:
        for place in self._places:
            if (path + "/").startswith(place.removeprefix("!")):
                return not place.startswith("!")
        return False

    def check(self, call: SystemCall) -> int | None:
        """The errno for a call that is refused."""
        flags = call.integer(_FLAGS[call.name]) if call.name in _FLAGS else 0
        for action, folder_at, text_at in _PATHS[call.name]:
            if action == CHANGE and flags & _AT_SYMLINK_NOFOLLOW:
                action = CHANGE_ENTRY
            path = resolved(call, "" if text_at is None else call.text(text_at), folder_at, action)
            if self.allows(path) or _is_no_file(path, action):
                continue
            if action == OPEN and (call.name == "creat" or flags & os.O_CREAT):
                action = REPLACE
            if not _fails_anyway(path, action):
                self._notebook.note(WRITE, path)
                return errno.EROFS
        return None


def resolved(call: SystemCall, text: str, folder_at: int | None = None, action: int = OPEN) -> str:
    """The real path that `text` names for the caller."""
    for start, below in _OWN_PROCESS.items():
        if text.startswith(start):
            text = f"/proc/{call.process}/{below}{text.removeprefix(start)}"
    if not text.startswith("/"):
        descriptor = _AT_FDCWD if folder_at is None else call.integer(folder_at)
        link = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
        text = f"/proc/{call.process}/{link}/{text}"
    if action in (OPEN, CHANGE):
        return os.path.realpath(text)
    folder, name = os.path.split(text.rstrip("/"))
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _is_no_file(path: str, action: int) -> bool:
    """A pipe, a process's own settings, a terminal and the like."""
    is_of_a_process = path.startswith("/proc/") and path.split("/")[2].isdigit()
    return is_of_a_process or path.startswith(DEVICES_BELOW + "/") or (action == OPEN and path in DEVICES)


def _fails_anyway(path: str, action: int) -> bool:
    """The kernel's own error is then the right one. `mkdir -p` relies on that."""
    if action in (OPEN, CHANGE, CHANGE_ENTRY):
        return not os.path.lexists(path)
    return not os.path.isdir(os.path.dirname(path)) or (action == CREATE and os.path.lexists(path))
