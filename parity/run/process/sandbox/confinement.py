"""How the processes of one run are put into a sandbox."""

import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from parity.base.supervisor import BARE_PYTHON
from parity.run.folders import Folders, put_file
from parity.run.process.sandbox import bubblewrap
from parity.run.process.sandbox.code_copy import CodeCopy
from parity.run.process.sandbox.guard.event_log import PORTS_FILE

# Where each run has a network of its own, all can use one port. Five digits, like the ports picked outside.
DEFAULT_PORT = 24242
# This skips the `__init__.py` of two packages, whose imports would take a third of the guard's start.
_START_GUARD = f"""
import sys
for name, folder in ("parity", ""), ("parity.base", "/base"):
    sys.modules[name] = type(sys)(name)
    sys.modules[name].__path__ = [{str(Path(__file__).parents[3])!r} + folder]
from parity.run.process.sandbox.guard.main import main
main()
"""


@dataclass(frozen=True)
class Sandbox:
    name: str
    # Whether a run has its own network and mounts.
    has_namespaces: bool
    # Without the guard, nothing logs what the sandbox refuses.
    has_guard: bool
    does_not_stop: str


BUBBLEWRAP = Sandbox("bubblewrap", True, True, "reading your files")
LANDLOCK = Sandbox(
    "Landlock", False, True, "reading your files, writing to /dev/shm or listening on this machine's ports"
)
BARE_BUBBLEWRAP = Sandbox(
    "bubblewrap", True, False, "reading your files or using a Unix socket that is made after it starts"
)


@dataclass(frozen=True)
class Confinement:
    sandbox: Sandbox
    folders: Folders
    # What the agent may write, apart from the run's own folders.
    writable: Sequence[Path] = ()
    copies: Sequence[CodeCopy] = ()
    # Ports that no other run's helper will take.
    reserved: Sequence[int] = ()

    def command_prefix(self, cache: Path | None = None) -> list[str]:
        """Return the arguments that go ahead of a command. `cache` is one more writable folder."""
        writable = [self.folders.run, *self.writable]
        if cache:
            writable.append(cache.resolve())
        argv = []
        if self.sandbox.has_namespaces:
            argv += [shutil.which("bwrap") or "bwrap"]
            argv += bubblewrap.arguments(writable, self.copies, hides_sockets=not self.sandbox.has_guard)
            argv += ["--chdir", str(self.folders.workspace)]
        if self.sandbox.has_guard:
            argv += [*BARE_PYTHON, "-c", _START_GUARD, self.sandbox.name]
            argv += [*map(str, writable), *self._mounted_copies, "--"]
        return argv

    def allow_ports(self, ports: Iterable[int]) -> None:
        """Let the run reach these ports of this machine."""
        lines = [" ".join(map(str, each)) for each in (ports, self.reserved)]
        put_file(self.folders.run, PORTS_FILE, "\n".join(lines).encode())

    def relocated(self, text: str) -> str:
        """Return the text with each copied folder's path replaced by the path of its copy.

        Only Landlock needs this, since it cannot mount a copy in the original's place.
        """
        if self.sandbox.has_namespaces or not self.copies:
            return text
        originals = "|".join(re.escape(str(copy.original)) for copy in self.copies)
        pattern = rf"(?<![\w.-])(?:{originals})(?![\w.-])"
        return re.sub(pattern, lambda found: f"{self.folders.code}{found[0]}", text)

    @property
    def _mounted_copies(self) -> list[str]:
        """The guard's arguments for the copies: each original's path, and `!PATH` for what is left out."""
        if not self.sandbox.has_namespaces:
            return []
        paths = [str(copy.original) for copy in self.copies]
        for copy in self.copies:
            paths += [f"!{path}" for path in copy.left_out]
        return paths
