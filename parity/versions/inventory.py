"""The list of an install's files, by which one that was damaged later is told from a whole one."""

import json
import os
from contextlib import suppress
from pathlib import Path

from parity.base.storage import write_atomically

# Git and Python rewrite these by themselves.
_CHANGING_FOLDERS = {".git", "__pycache__"}


def save_inventory(folder: Path, file: Path) -> None:
    states: dict[str, list[int] | None] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _CHANGING_FOLDERS]
        states |= {f"{parent}/{name}": _state(f"{parent}/{name}") for name in names}
    write_atomically(file, json.dumps(states))


def is_intact(file: Path) -> bool:
    """Return whether each file of the inventory is as it was. Files that came later do not count."""
    with suppress(OSError, ValueError):
        return all(_state(path) == state for path, state in json.loads(file.read_bytes()).items())
    return False


def _state(path: str) -> list[int] | None:
    """A link counts as its target, since a virtual environment is broken once its Python is gone."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    # The archive of a CI service's cache may keep only whole seconds.
    return [status.st_size, 0 if os.path.islink(path) else int(status.st_mtime)]  # noqa: PTH114
