"""The lock by which `parity` processes keep out of each other's way."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[int]:
    """Hold an exclusive lock on an existing file or folder, and yield its descriptor.

    Without `wait`, this raises OSError when another process holds the lock. The kernel releases the lock
    when the process ends, however it ends.
    """
    # O_NONBLOCK keeps a FIFO from blocking the open. It has no effect on the lock.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            yield descriptor
        finally:
            # Closing alone would keep the lock if a child process has inherited the descriptor.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
    finally:
        os.close(descriptor)
