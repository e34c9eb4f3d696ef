"""What an agent changed in its workspace. Links are never followed and special files never opened."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from parity.base.storage import MB
from parity.run.folders import has_no_symlinks
from parity.trace.model import FileChange, ModeChange

# Past these a file is compared by digest, so volatile values in it are not masked.
_MAX_TEXT = 4 * MB
_MAX_TEXT_IN_ALL = 64 * MB
# Past these a file, or the workspace, is not read. Each takes some seconds to reach.
_MAX_BYTES_IN_ALL = 2048 * MB
MAX_NEW_ENTRIES = 100_000
_TOP = "."


class FileState(NamedTuple):
    # The content, as the change that would create it.
    content: FileChange
    # Only of a file or folder that could be read.
    mode: int | None = None

    @property
    def kind(self) -> str:
        return self.content.kind


Snapshot: TypeAlias = dict[str, FileState]


def snapshot(workspace: Path, is_ignored: Callable[[str], bool], max_entries: int | None = None) -> Snapshot:
    """Return the workspace and every entry below it. Past `max_entries` it counts as unreadable."""
    if _is_gone(workspace):
        return {}
    reader = _EntryReader(workspace)
    entries = {_TOP: reader.entry("")}
    pending = [""] if entries[_TOP].kind == "folder" else []
    while pending:
        folder = pending.pop()
        try:
            wanted = (name for name in _list_folder(workspace, folder) if not is_ignored(name))
            names = sorted(islice(wanted, max_entries))
        except OSError:
            entries[folder.rstrip("/") or _TOP] = _created("unreadable")
            continue
        if max_entries is not None and len(entries) + len(names) > max_entries:
            return {_TOP: _created("unreadable", f"over {MAX_NEW_ENTRIES:,} new entries")}
        for name in names:
            entries[name] = reader.entry(name)
            if entries[name].kind == "folder":
                pending.append(name + "/")
    return entries


def changes(before: Snapshot, after: Snapshot, ignore: Sequence[str] = ()) -> dict[str, FileChange]:
    unreadable = {path for path, entry in after.items() if entry.kind == "unreadable"}
    changed = {
        path: FileChange(change="deleted", kind=before[path].content.kind)
        for path in before.keys() - after.keys()
        if unreadable.isdisjoint(_parents([path]))
    }
    for path, entry in after.items():
        if path not in before:
            changed[path] = entry.content
        elif entry.content != before[path].content:
            changed[path] = entry.content.model_copy(update={"change": "changed"})
    # A folder is not reported if it only came or went with its files, or only holds ignored ones.
    holding_ignored = _parents(str(Path(each)) for each in ignore) - {_TOP}
    implied = _parents(changed) | holding_ignored
    return {
        path: entry
        for path, entry in sorted(changed.items())
        if entry.kind != "folder" or entry.change == "changed" or path not in implied
    }


def modes(before: Snapshot, after: Snapshot, unwatched: int = 0) -> dict[str, ModeChange]:
    """Return the modes of all that was created or changed, less the `unwatched` bits."""

    def octal(entry: FileState | None) -> str | None:
        return None if entry is None or entry.mode is None else f"{entry.mode & ~unwatched:03o}"

    changed = {}
    for path, entry in sorted(after.items()):
        old_entry = before.get(path)
        if entry == old_entry:
            continue
        mode = octal(entry)
        if mode:
            changed[path] = ModeChange(before=octal(old_entry), after=mode, is_folder=entry.kind == "folder")
    return changed


def _is_gone(workspace: Path) -> bool:
    try:
        workspace.lstat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return not has_no_symlinks(workspace.parent)


def _parents(paths: Iterable[str]) -> set[str]:
    parents = set()
    for path in paths:
        while path != _TOP:
            path = path.rpartition("/")[0] or _TOP
            if path in parents:
                break
            parents.add(path)
    return parents


def _list_folder(workspace: Path, folder: str) -> Iterator[str]:
    with os.scandir(workspace / folder) as entries:
        yield from (folder + entry.name for entry in entries)


class _EntryReader:
    """Reads entries within the limits for one workspace. Its paths are text, as `Path` doubles the time."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = str(workspace)
        self._text_bytes_left = _MAX_TEXT_IN_ALL
        self._bytes_left = _MAX_BYTES_IN_ALL

    def entry(self, name: str) -> FileState:
        path = f"{self._workspace}/{name}".rstrip("/")
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                return _created("link", os.readlink(path))  # noqa: PTH115
        except OSError:
            return _created("unreadable")
        if stat.S_ISDIR(status.st_mode):
            # A folder inherits the setgid bit from the machine's temp folder.
            return _created("folder")._replace(mode=stat.S_IMODE(status.st_mode) & ~stat.S_ISGID)
        if not stat.S_ISREG(status.st_mode):
            return _special_file(status)
        if status.st_size <= self._bytes_left:
            with suppress(OSError):
                return FileState(self._read_file(path, status), stat.S_IMODE(status.st_mode))
        return _created("unreadable", f"{status.st_size} bytes")

    def _read_file(self, path: str, status: os.stat_result) -> FileChange:
        executable = bool(status.st_mode & stat.S_IXUSR)
        with open(path, "rb") as file:  # noqa: PTH123
            self._bytes_left -= status.st_size
            if status.st_size <= min(self._text_bytes_left, _MAX_TEXT):
                with suppress(UnicodeDecodeError):
                    text = file.read().decode()
                    self._text_bytes_left -= len(text)
                    return FileChange(change="created", text=text, executable=executable)
                file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return FileChange(change="created", sha256=digest, executable=executable)


def _special_file(status: os.stat_result) -> FileState:
    """Describe a FIFO, socket or device. It has no content, so its type is all that can differ."""
    if stat.S_ISFIFO(status.st_mode):
        return _created("special")
    device = f"device {stat.filemode(status.st_mode)[0]} {status.st_rdev}"
    return _created("special", "socket" if stat.S_ISSOCK(status.st_mode) else device)


def _created(kind: Literal["link", "folder", "special", "unreadable"], text: str | None = None) -> FileState:
    return FileState(FileChange(change="created", kind=kind, text=text))
