"""Walking a user's files, and digesting their contents."""

import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

# These folders change by being used.
_ALWAYS_SKIPPED = ("__pycache__", ".git", ".parity")


def files_under(path: Path, skipped: Collection[str] = ()) -> Iterator[Path]:
    """Yield the file itself, or all the files in the folder, in a fixed order.

    `skipped` are names of folders. Links are followed. A folder that is met again is yielded, not entered.
    """
    # Unlike that of Path, this test takes a word that is too long for a name.
    if os.path.isfile(path):  # noqa: PTH113
        yield path
    entered = set[str]()
    for parent, folders, names in os.walk(path, followlinks=True):
        real = os.path.realpath(parent)
        if real in entered:
            folders.clear()
            yield Path(parent)
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if name not in _ALWAYS_SKIPPED and name not in skipped)
        for name in sorted(names):
            file = Path(parent, name)
            if file.is_file():
                yield file


def content_digest(path: Path) -> str:
    """Return a digest of the file's content and executable bit, or for a folder, where it really is."""
    if path.is_dir():
        return str(path.resolve())
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return f"{digest}x" if os.access(path, os.X_OK) else digest
