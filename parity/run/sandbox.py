"""`sandbox = true`: bubblewrap, with a network of its own and a read-only view of the machine."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from parity.base.errors import ParityError
from parity.run.folders import Folders

# Every sandbox has its own network, so all can use one port. Five digits, like the ports picked outside.
DEFAULT_PORT = 24242
_BASE = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/")
_HINT = "Install bubblewrap (apt install bubblewrap, dnf install bubblewrap), or set sandbox = false."


@cache
def bubblewrap() -> str:
    """The path of a `bwrap` that works here. Raises otherwise: a sandbox is never silently left out."""
    if sys.platform != "linux":
        raise ParityError("sandbox = true needs Linux. Run it there, or set sandbox = false.")
    program = shutil.which("bwrap")
    if program is None:
        raise ParityError(f"sandbox = true needs bwrap, which is not on PATH. {_HINT}")
    trial = [program, *_BASE, "--dev", "/dev", "--proc", "/proc", sys.executable, "-I", "-S", "-c", ""]
    outcome = subprocess.run(trial, env={}, capture_output=True, text=True, errors="replace", check=False)
    if outcome.returncode:
        raise ParityError(
            f"sandbox = true, but bwrap cannot start here: {outcome.stderr.strip()}\n"
            "Allow unprivileged user namespaces, or set sandbox = false."
        )
    return program


def sandbox_command(folders: Folders, cache: Path | None = None) -> list[str]:
    words = [bubblewrap(), *_BASE, "--dev", "/dev", "--proc", "/proc"]
    # A read-only mount does not stop a connection to a Unix socket, such as Docker's or an SSH agent's.
    for path in _unix_sockets():
        words += ["--ro-bind", "/dev/null", path]
    words += ["--bind", str(cache), str(cache)] if cache else []
    return [*words, "--bind", str(folders.run), str(folders.run), "--chdir", str(folders.workspace)]


def _unix_sockets() -> list[str]:
    table = Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()[1:]
    named = {fields[7] for line in table if len(fields := line.split(None, 7)) == 8}
    sockets = set()
    for path in (Path(name) for name in named if name.startswith("/") and not name.startswith("/dev/")):
        try:
            if path.is_socket():
                sockets.add(str(path.resolve()))
        except OSError:
            continue  # What we may not look at, the agent may not connect to.
    return sorted(sockets)
