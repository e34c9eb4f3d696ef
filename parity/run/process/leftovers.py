"""Which of the processes that an agent left go on running."""

import re
from collections.abc import Iterator, Sequence

from parity.base.supervisor import ProcessInfo
from parity.run.folders import Folders
from parity.run.process.launch import Process
from parity.run.restore_folders import undoing_writes

# Not 3 or 5: scenarios like to sleep that long, and such a child would end on either side of the line.
GRACE_SECONDS = 4
_SHELL = re.compile(r"(?:a|ba|da|k|z)?sh|fish")
_INTERPRETER = re.compile(r"(?:python|pypy|node|nodejs|deno|bun|ruby|perl|php|lua|java)[\d.]*", re.IGNORECASE)
_LOOP = re.compile(r"\b(?:while|until|for)\b.*\bdo\b", re.DOTALL)
_SCRIPT = "a script"
_UNKNOWN = "a process that could not be told"


async def surviving_processes(process: Process, folders: Folders) -> list[str]:
    """Return the names of the agent's processes that still run after the grace period.

    The run ended with the agent, so what those processes write meanwhile is undone.
    """
    with undoing_writes(folders):
        alive = await process.release(GRACE_SECONDS)
    if alive is None:
        return [_UNKNOWN]
    ids = {pid for pid, _, _ in alive}
    names: list[str] = []
    for pid, parent, argv in alive:
        if parent not in ids:
            names += _process_names(pid, argv, alive)
    return names


def _process_names(process: int, argv: list[str], alive: Sequence[ProcessInfo]) -> Iterator[str]:
    """Yield the names under which a process is reported.

    A program counts once with all that it started, and a shell that only started programs does not count.
    """
    # A program may have put a whole title in the place of its name.
    program = argv[0] if len(argv) > 1 else argv[0].partition(" ")[0]
    name = program.rpartition("/")[2]
    children = [(child, arguments) for child, parent, arguments in alive if parent == process]
    if _INTERPRETER.fullmatch(name):
        yield _SCRIPT
    elif not _SHELL.fullmatch(name):
        yield name or _UNKNOWN
    elif children and not _may_loop(argv[1:]):
        for child, arguments in children:
            yield from _process_names(child, arguments, alive)
    else:
        yield _SCRIPT


def _may_loop(arguments: list[str]) -> bool:
    """Return whether a shell may keep starting new children. A script in a file is assumed to."""
    if any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in arguments):
        return any(map(_LOOP.search, arguments))
    return not all(word.startswith("-") for word in arguments)
