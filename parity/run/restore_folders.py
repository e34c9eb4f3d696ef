"""Putting a run's folders back as they were."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import MB
from parity.run.folders import Folders, has_no_symlinks, remove_tree, throwaway_folders

# Past these limits a copy takes too long, so the writes are not undone.
_MAX_BYTES = 256 * MB
_MAX_ENTRIES = 20_000


@contextmanager
def undoing_writes(folders: Folders) -> Iterator[None]:
    """Undo what is written to the run's folders during the block.

    Nothing may write as the block starts or ends. Folders that cannot be copied keep their changes.
    """
    with throwaway_folders() as scratch:
        copy = scratch.temp / "copy"
        signatures = _file_signatures(folders.run)
        is_copied = False
        if signatures is not None:
            with suppress(OSError, RecursionError):
                _copy_tree(folders.run, copy)
                is_copied = True
        yield
        if is_copied and _file_signatures(folders.run) != signatures:
            _restore(copy, folders)


def _file_signatures(top: Path) -> dict[str, tuple[int, ...]] | None:
    """Return, for each path, the metadata that any write would change.

    Return None if the tree is too large, or if some of it cannot be read.
    """
    if not has_no_symlinks(top):
        return None
    signatures: dict[str, tuple[int, ...]] = {}
    pending = [str(top)]
    size = 0
    try:
        while pending:
            path = pending.pop()
            status = os.lstat(path)
            signatures[path] = status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns
            size += status.st_size
            if size > _MAX_BYTES or len(signatures) > _MAX_ENTRIES:
                return None
            if stat.S_ISDIR(status.st_mode):
                pending += map(str, Path(path).iterdir())
    except OSError:
        return None
    return signatures


def _copy_tree(source: Path, target: Path) -> None:
    def copy_file(old: str, new: str) -> None:
        if Path(old).is_file():
            shutil.copy2(old, new)
        else:
            # A FIFO or socket has no content, and cannot be opened to be copied.
            os.link(old, new)

    shutil.copytree(source, target, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)


def _restore(copy: Path, folders: Folders) -> None:
    try:
        # The run's folder itself stays, since it holds the lock.
        folders.restore_workspace()
        for path in list(folders.run.iterdir()):
            remove_tree(path)
        _copy_tree(copy, folders.run)
    except OSError as error:
        raise ParityError(
            f"Cannot put {folders.run} back as the agent left it: {error}. Make room, and run it again."
        ) from None
