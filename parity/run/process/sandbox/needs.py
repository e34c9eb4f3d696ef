"""What an agent turns out to need of the sandbox. A run that shows a new need is made again."""

import asyncio
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from parity.run.folders import Folders
from parity.run.process.sandbox.code_copy import TMP, folder_to_copy
from parity.run.process.sandbox.guard.notes import WRITE, port_lock
from parity.run.process.sandbox.refusals import Notes

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Needs:
    # Folders of its code that it writes in, so that each run gets a copy of them.
    copies: frozenset[Path] = frozenset()
    # Ports of its helpers. Where runs share the machine's network, they take turns at those.
    ports: frozenset[int] = frozenset()
    # Whether it writes straight into /tmp, whatever TMPDIR says.
    uses_tmp: bool = False

    def __or__(self, other: "Needs") -> "Needs":
        copies = self.copies | other.copies
        outermost = {folder for folder in copies if copies.isdisjoint(folder.parents)}
        return Needs(frozenset(outermost), self.ports | other.ports, self.uses_tmp or other.uses_tmp)


# By the agent's project, name and command, for as long as this process lasts.
known_needs: defaultdict[tuple[object, ...], Needs] = defaultdict(Needs)


def needs_shown(notes: Notes, code: Collection[Path], folders: Folders, *, has_asked: bool) -> Needs:
    """Bytecode is worth a copy only to an agent that did not get as far as the model without it."""
    writes = [note for note in notes.refused if note.kind == WRITE] + ([] if has_asked else notes.bytecode)
    # One path for each folder that was written in, since that decides.
    paths = {Path(note.target).parent: Path(note.target) for note in writes}
    copies = {folder_to_copy(path, code, folders.run) for path in paths.values()}
    return Needs(frozenset(filter(None, copies)), frozenset(notes.contested), TMP in paths)


def every_copy(code: Collection[Path], folders: Folders) -> Needs:
    """For a run that cannot be made again once it has shown what it needs."""
    return Needs(frozenset(filter(None, (folder_to_copy(each / "any", code, folders.run) for each in code))))


@asynccontextmanager
async def reserved(ports: Collection[int]) -> AsyncIterator[None]:
    """Waits until no other run, of any `parity` on this machine, has one of them."""
    with ExitStack() as stack:
        for port in sorted(ports):
            lock = stack.enter_context(socket.socket(socket.AF_UNIX))
            while not _take(lock, port):
                await asyncio.sleep(_POLL_SECONDS)
        yield


def _take(lock: socket.socket, port: int) -> bool:
    try:
        lock.bind(port_lock(port))
    except OSError:
        return False
    return True
