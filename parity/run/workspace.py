"""What an agent changed in its workspace. Links are never followed and special files never opened."""

import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from parity.storage import MB
from parity.trace.model import FileChange

# Past these a file is compared by digest, so volatile values in it are not masked.
_MAX_TEXT = 4 * MB
_MAX_TEXT_IN_ALL = 64 * MB


def snapshot(workspace: Path, is_ignored: Callable[[str], bool]) -> dict[str, FileChange]:
    """Every entry below `workspace`, as if it had just been created."""
    entries: dict[str, FileChange] = {}
    room = _MAX_TEXT_IN_ALL
    pending = [""] if workspace.is_dir() and not workspace.is_symlink() else []
    while pending:
        folder = pending.pop()
        try:
            names = sorted(path.name for path in (workspace / folder).iterdir())
        except OSError:
            entries[folder.rstrip("/") or "."] = FileChange(change="created", kind="unreadable")
            continue
        for name in (folder + name for name in names):
            if not is_ignored(name):
                entry = entries[name] = _entry(workspace / name, min(room, _MAX_TEXT))
                room -= len(entry.text or "")
                if entry.kind == "folder":
                    pending.append(name + "/")
    return entries


def changes(
    before: dict[str, FileChange], after: dict[str, FileChange], ignore: Sequence[str]
) -> dict[str, FileChange]:
    changed = {
        path: FileChange(change="deleted", kind=before[path].kind) for path in before.keys() - after.keys()
    }
    for path, entry in after.items():
        if path not in before:
            changed[path] = entry
        elif entry != before[path]:
            changed[path] = entry.model_copy(update={"change": "changed"})
    # A folder that came or went with its files, or only holds ignored ones, is no news of its own.
    implied = {str(parent) for path in [*changed, *ignore] for parent in PurePosixPath(path).parents}
    return {
        path: entry
        for path, entry in sorted(changed.items())
        if entry.kind != "folder" or entry.change == "changed" or path not in implied
    }


def _entry(path: Path, max_text: int) -> FileChange:
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return FileChange(change="created", kind="link", text=os.readlink(path))  # noqa: PTH115
        if not stat.S_ISREG(status.st_mode):
            return FileChange(change="created", kind="folder" if stat.S_ISDIR(status.st_mode) else "special")
        executable = bool(status.st_mode & stat.S_IXUSR)
        if status.st_size <= max_text:
            with suppress(UnicodeDecodeError):
                return FileChange(change="created", text=path.read_bytes().decode(), executable=executable)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return FileChange(change="created", sha256=digest, executable=executable)
    except OSError:
        return FileChange(change="created", kind="unreadable")
