"""Putting a run's folders back as they were."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import MB
from parity.run.folders import Folders, is_direct, remove_tree, throwaway_folders

# Past these a copy takes too long, and later writes stay.
_MAX_BYTES = 256 * MB
_MAX_ENTRIES = 20_000


@contextmanager
def undoing_writes(folders: Folders) -> Iterator[None]:
    """Nothing may write as the block starts or ends. Folders that cannot be copied stay as they become."""
    with throwaway_folders() as scratch:
        copy, stamps = scratch.temp / "copy", _stamps(folders.run)
        is_copied = False
        if stamps is not None:
            with suppress(OSError, RecursionError):
                _copy(folders.run, copy)
                is_copied = True
        yield
        if is_copied and _stamps(folders.run) != stamps:
            _put_back(copy, folders)


def _stamps(top: Path) -> dict[str, tuple[int, ...]] | None:
    """What any write would change. None where there is too much, or not all can be read."""
    if not is_direct(top):
        return None
    stamps: dict[str, tuple[int, ...]] = {}
    pending, size = [str(top)], 0
    try:
        while pending:
            status = os.lstat(path := pending.pop())
            stamps[path] = status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns
            size += status.st_size
            if size > _MAX_BYTES or len(stamps) > _MAX_ENTRIES:
                return None
            if stat.S_ISDIR(status.st_mode):
                pending += map(str, Path(path).iterdir())
    except OSError:
        return None
    return stamps


def _copy(source: Path, target: Path) -> None:
    def copy_file(old: str, new: str) -> None:
        # A FIFO or socket has no content, and cannot be opened to be copied.
        (shutil.copy2 if Path(old).is_file() else os.link)(old, new)

    shutil.copytree(source, target, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)


def _put_back(copy: Path, folders: Folders) -> None:
    try:
        # The run's folder itself stays, since it holds the lock.
        folders.restore_workspace()
        for path in list(folders.run.iterdir()):
            remove_tree(path)
        _copy(copy, folders.run)
    except OSError as error:
        raise ParityError(
            f"Cannot put {folders.run} back as the agent left it: {error}. Make room, and run it again."
        ) from None
