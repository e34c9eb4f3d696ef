"""Which of the processes that an agent left go on running."""

import re
from collections.abc import Iterator, Sequence

from parity.base.supervisor import Listing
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


async def outlasting(process: Process, folders: Folders) -> list[str]:
    """Their names. The agent's run ended with the agent, so what they write meanwhile is taken back."""
    with undoing_writes(folders):
        alive = await process.release(GRACE_SECONDS)
    if alive is None:
        return [_UNKNOWN]
    ids = {each for each, _, _ in alive}
    return [name for each, parent, words in alive if parent not in ids for name in _names(each, words, alive)]


def _names(process: int, words: list[str], alive: Sequence[Listing]) -> Iterator[str]:
    """A program counts once with all that it started, and a shell that only started it does not count."""
    # A program may have put a whole title in the place of its name.
    name = words[0].rpartition("/")[2] if len(words) > 1 else words[0].partition(" ")[0].rpartition("/")[2]
    children = [(child, arguments) for child, parent, arguments in alive if parent == process]
    if not _SHELL.fullmatch(name):
        yield _SCRIPT if _INTERPRETER.fullmatch(name) else name or _UNKNOWN
    elif children and not _may_loop(words[1:]):
        for child, arguments in children:
            yield from _names(child, arguments, alive)
    else:
        yield _SCRIPT


def _may_loop(arguments: list[str]) -> bool:
    """Whether a shell's children may be others at each look. A script in a file is not read to tell."""
    if any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in arguments):
        return any(map(_LOOP.search, arguments))
    return not all(word.startswith("-") for word in arguments)
