"""The extra access that an agent turns out to need in the sandbox: copies of code, ports and /tmp.

A run that shows a new need is made again with that access.
"""

import asyncio
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from parity.run.folders import Folders
from parity.run.process.sandbox.code_copy import TMP, folder_to_copy
from parity.run.process.sandbox.guard.event_log import WRITE, port_lock
from parity.run.process.sandbox.refusals import GuardEvents

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ExtraAccess:
    # Folders of the agent's code that it writes in. Each run gets a copy of them.
    copies: frozenset[Path] = frozenset()
    # Ports of the agent's helper processes. Runs that share the machine's network take turns at them.
    ports: frozenset[int] = frozenset()
    # Whether it writes straight into /tmp, whatever TMPDIR says.
    uses_tmp: bool = False

    def __or__(self, other: "ExtraAccess") -> "ExtraAccess":
        copies = self.copies | other.copies
        outermost = {folder for folder in copies if copies.isdisjoint(folder.parents)}
        return ExtraAccess(frozenset(outermost), self.ports | other.ports, self.uses_tmp or other.uses_tmp)


# By the agent's project, name and command, for as long as this process lasts.
known_access: defaultdict[tuple[object, ...], ExtraAccess] = defaultdict(ExtraAccess)


def access_shown(
    events: GuardEvents, code: Collection[Path], folders: Folders, *, has_asked: bool
) -> ExtraAccess:
    """Return the access that the guard's events show the agent to need."""
    writes = [event for event in events.refused if event.kind == WRITE]
    if not has_asked:
        # Bytecode is worth a copy only to an agent that did not get as far as the model without it.
        writes += events.bytecode
    # One path for each folder that was written in, since only the folder decides.
    paths = {Path(event.target).parent: Path(event.target) for event in writes}
    copies = _folders_to_copy(paths.values(), code, folders)
    return ExtraAccess(copies, frozenset(events.contested), uses_tmp=TMP in paths)


def copies_of_all_code(code: Collection[Path], folders: Folders) -> ExtraAccess:
    """Return access to a copy of every code folder, for a run that cannot be made a second time."""
    return ExtraAccess(_folders_to_copy([folder / "any" for folder in code], code, folders))


def _folders_to_copy(written: Iterable[Path], code: Collection[Path], folders: Folders) -> frozenset[Path]:
    found = (folder_to_copy(path, code, folders.run) for path in written)
    return frozenset(folder for folder in found if folder)


@asynccontextmanager
async def reserve_ports(ports: Collection[int]) -> AsyncIterator[None]:
    """Wait until no other run of any `parity` on this machine has one of the ports, and hold them."""
    with ExitStack() as stack:
        for port in sorted(ports):
            lock = stack.enter_context(socket.socket(socket.AF_UNIX))
            while not _try_lock(lock, port):
                await asyncio.sleep(_POLL_SECONDS)
        yield


def _try_lock(lock: socket.socket, port: int) -> bool:
    try:
        lock.bind(port_lock(port))
    except OSError:
        return False
    return True
