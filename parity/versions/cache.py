"""The folder in which installs are kept, for all of a user's projects."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from parity.base.event_loops import interruptible
from parity.base.locks import locked


def cache_path(name: str) -> Path:
    """Return the path of the entry `name` in the cache.

    The cache is not inside the project, since Node would then find the project's packages from an install.
    """
    cache_home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not cache_home.is_absolute():
        cache_home = Path.home() / ".cache"
    return cache_home / "parity" / name


@contextmanager
def lock_folder(folder: Path) -> Iterator[int]:
    """Wait until no other process works on this folder of the cache, and yield the lock's descriptor."""
    lock_file = folder.with_suffix(".lock")
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock_file.touch()
    with ExitStack() as stack:
        with interruptible():
            descriptor = stack.enter_context(locked(lock_file, wait=True))
        yield descriptor
