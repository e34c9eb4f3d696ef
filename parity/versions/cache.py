"""The folder in which installs are kept, for all of a user's projects."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from parity.base.event_loops import interruptible
from parity.base.locks import locked


def cached(name: str) -> Path:
    """Not in the project, where Node would find the project's packages above an install's own."""
    given = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".cache") / "parity" / name


@contextmanager
def reserved(folder: Path) -> Iterator[int]:
    """Wait until no other process works on this folder of the cache, and yield the lock's descriptor."""
    lock_file = folder.with_suffix(".lock")
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock_file.touch()
    with ExitStack() as stack:
        with interruptible():
            descriptor = stack.enter_context(locked(lock_file, wait=True))
        yield descriptor
