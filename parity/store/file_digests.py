"""Digests of files' contents, with a cache so that an unchanged file is read only once."""

import hashlib
import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import MB, write_atomically

# The digest of a file that parity itself is printing into.
STREAM = "output"
# What the digest of a file of parity's own results starts with.
RESULTS = "results:"
EMPTY = "empty"

_CACHE = ".parity/digests.json"
_KEYS_OF_RESULTS = ("schema", "results", "reference", "candidate", "from_baseline")
_MAX_RESULTS_BYTES = 1024 * MB
# A file system with a coarse clock may give two edits within this time the same timestamp.
_CLOCK_TICK_NS = 2 * 10**9


class FileDigests:
    """Reads files by name. A name is a path from the project's folder, or an absolute one."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._streams = _own_streams()
        self._cache = _load_cache(root / _CACHE)
        self._used_cache: dict[str, list[str]] = {}
        self._digests: dict[str, str | None] = {}
        # The size and time of each file that was read. These also show an edit that was undone.
        self.timestamps: dict[str, str] = {}

    def digest(self, name: str) -> str | None:
        """Return the digest of the content and the executable bit, or None if there is no such file."""
        if name not in self._digests:
            self._digests[name] = self._compute(name)
        return self._digests[name]

    def digests(self, names: list[str]) -> dict[str, str]:
        """Return the digest of each of the files that exists."""
        found = {name: self.digest(name) for name in names}
        return {name: digest for name, digest in found.items() if digest is not None}

    def save_cache(self) -> None:
        """Store the digests for the next command, unless the project has no `.parity/` or is read-only."""
        path = self._root / _CACHE
        has_news = not self._used_cache.items() <= self._cache.items()
        if has_news and path.parent.is_dir():
            with suppress(ParityError):
                write_atomically(path, json.dumps(self._used_cache))

    def _compute(self, name: str) -> str | None:
        # With thousands of files, making a Path of each would take longer than the rest.
        path = os.path.join(self._root, name)  # noqa: PTH118
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError:
            return _link_digest(path)
        if not stat.S_ISREG(status.st_mode):
            return _link_digest(path)
        if (status.st_dev, status.st_ino) in self._streams:
            return STREAM
        self.timestamps[name] = f"{status.st_size} {status.st_mtime_ns}"
        if not status.st_size:
            return EMPTY

        # A program can set a file's mtime back, but not its ctime.
        version = f"{self.timestamps[name]} {status.st_ctime_ns} {status.st_ino}"
        cached_version, digest = self._cache.get(name, ["", ""])
        if cached_version != version:
            try:
                digest = _content_digest(Path(path), status)
            except OSError:
                return f"unreadable {version}"
        if time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS:
            self._used_cache[name] = [version, digest]
        return digest


def file_name(root: Path, path: Path) -> str:
    """Return what a fingerprint calls the file, so that the name is the same in every checkout.

    That is the path from the project's folder, unless the two have only the top folder in common.
    """
    text = str(path)
    if text.startswith(f"{root}/") and "/../" not in text:
        return text.removeprefix(f"{root}/")
    return text if path.parts[:2] != root.parts[:2] else os.path.relpath(path, root)


def is_output(digest: str | None) -> bool:
    """Return whether the digest is that of a file which holds parity's own output."""
    return digest is not None and (digest == STREAM or digest.startswith(RESULTS))


def _content_digest(path: Path, status: os.stat_result) -> str:
    with path.open("rb") as file:
        start = file.read(MB)
        content = hashlib.sha256(start)
        while chunk := file.read(MB):
            content.update(chunk)
    digest = content.hexdigest()[:16]
    if start.lstrip().startswith(b"{") and status.st_size <= _MAX_RESULTS_BYTES and _is_results(path, start):
        return RESULTS + digest
    return digest + "x" if status.st_mode & stat.S_IXUSR else digest


def _is_results(path: Path, start: bytes) -> bool:
    """Return whether the file holds what `--json` prints. The user may have given it any name."""
    # These checks spare nearly all other JSON from being parsed.
    is_whole = len(start) < MB
    if not (b'"from_baseline"' in start if is_whole else b'"causes"' in start[:200]):
        return False
    try:
        document = json.loads(start if is_whole else path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return all(key in document for key in _KEYS_OF_RESULTS)


def _link_digest(path: str) -> str | None:
    """Return where a link to a folder, or a broken link, points. Anything else here has no content."""
    try:
        return f"link to {os.readlink(path)}"  # noqa: PTH115
    except OSError:
        return None


def _own_streams() -> set[tuple[int, int]]:
    """Return the device and inode of this process's stdout and stderr."""
    streams = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            streams.add((status.st_dev, status.st_ino))
    return streams


def _load_cache(path: Path) -> dict[str, list[str]]:
    """Return each file's version and digest by name. A damaged cache counts as an empty one."""
    try:
        entries = json.loads(path.read_bytes())
        return {name: [str(version), str(digest)] for name, (version, digest) in entries.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
