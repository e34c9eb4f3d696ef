"""Bubblewrap's arguments, which give a run its own network and a read-only view of the machine."""

import os
from collections.abc import Sequence
from pathlib import Path

from parity.run.process.sandbox.code_copy import CodeCopy

_BASE = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/")
_DEVICES = ("--dev", "/dev", "--proc", "/proc")
# Root may write the kernel's settings, so they are covered. A sandbox inside this one, such as Codex's, needs
# the capability to map root's id, and a /proc with nothing covered, which lies out of reach under /dev.
_DEVICES_FOR_ROOT = (
    *("--cap-add", "CAP_SETFCAP", "--tmpfs", "/dev", "--bind", "/proc", "/dev/proc"),
    *(*_DEVICES, "--ro-bind", "/proc/sys", "/proc/sys"),
)


def arguments(writable: Sequence[Path], copies: Sequence[CodeCopy], *, hides_sockets: bool) -> list[str]:
    devices = _DEVICES_FOR_ROOT if os.getuid() == 0 else _DEVICES
    argv = [*_BASE, *devices]
    if hides_sockets:
        # A read-only mount does not stop a connection to a Unix socket, such as Docker's or an SSH agent's.
        for socket in _unix_sockets():
            argv += ["--ro-bind", "/dev/null", socket]
    for copy in copies:
        argv += ["--bind", str(copy.folder), str(copy.original)]
        for path in copy.left_out:
            argv += ["--ro-bind-try", str(path), str(path)]
    for path in writable:
        argv += ["--dev-bind", str(path), str(path)]
    return argv


def _unix_sockets() -> list[str]:
    table = Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()[1:]
    rows = [line.split(None, 7) for line in table]
    names = {row[7] for row in rows if len(row) == 8}
    sockets = set()
    for name in names:
        if not name.startswith("/") or name.startswith("/dev/"):
            continue
        path = Path(name)
        try:
            if path.is_socket():
                sockets.add(str(path.resolve()))
        except OSError:
            continue  # What we may not look at, the agent may not connect to.
    return sorted(sockets)
