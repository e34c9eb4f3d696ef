"""Telling whether a user's files have changed."""

import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

# These change by being used.
_NEVER = ("__pycache__", ".git", ".parity")


def files_under(path: Path, skipped: Collection[str] = ()) -> Iterator[Path]:
    """The file itself, or all in the folder, in a fixed order. `skipped` are names of folders.

    Links are followed. A folder that is met again is given itself, and not entered.
    """
    # Unlike that of Path, this test takes a word that is too long for a name.
    if os.path.isfile(path):  # noqa: PTH113
        yield path
    entered = set[str]()
    for parent, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            folders.clear()
            yield Path(parent)
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if name not in _NEVER and name not in skipped)
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


def content_digest(path: Path) -> str:
    if path.is_dir():
        return str(path.resolve())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() + "x" * os.access(path, os.X_OK)
