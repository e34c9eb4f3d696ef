"""The folder in which installs are kept, for all of a user's projects."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parity.base.event_loops import interruptible


def cached(name: str) -> Path:
    """Not in the project, where Node would find the project's packages above an install's own."""
    given = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".cache") / "parity" / name


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Waits until no other process works on that folder. Yields the lock's descriptor."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("a") as lock:
        with interruptible():
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield lock.fileno()
        finally:
            # Closing would not do it, if a build has left a daemon with the descriptor.
            fcntl.flock(lock, fcntl.LOCK_UN)
