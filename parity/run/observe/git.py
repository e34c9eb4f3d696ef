"""Keeping times and inode numbers, which differ in every run, out of what is compared of a repository.

Its files are read here, since running git would also run what the agent put into its config.
"""

import hashlib
import re
import shlex
import shutil
import struct
import zlib
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from parity.base.storage import MB
from parity.run.folders import Folders, put_file
from parity.run.observe.workspace import FileState, Snapshot
from parity.trace.model import FileChange

_FIXED_DATES = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2001-02-03T04:05:06Z")
_IN_GIT = r"(?P<git>(?:.*?/)?\.git)/(?:(?:worktrees|modules)/[^/]+/)*"
_INDEX = re.compile(_IN_GIT + "index")
_REF = re.compile(_IN_GIT + r"(?:refs/.+|\w*HEAD|packed-refs)")
_LOG = re.compile(_IN_GIT + "logs(?:/.+)?")
_OBJECT = re.compile(_IN_GIT + r"objects/(?:[0-9a-f]{2}(?:/[0-9a-f]{38,62})?|pack/pack-[0-9a-f]+\.\w+)")
_ID = re.compile(r"\b[0-9a-f]{40}\b")
_TIME = re.compile(r"(?m)^((?:author|committer|tagger) .*>) \d+ [-+]\d{4}$")
_LINK = re.compile(r"(?m)^(parent|object) ([0-9a-f]{40})$")
_MAX_BYTES = 64 * MB
# An index entry: times, device and inode; the mode; owner and size; the object's id; flags.
_ENTRY = struct.Struct(">24xI12x20sH")
_IS_EXTENDED = 0x4000


def with_fixed_dates(environment: dict[str, str], folders: Folders) -> dict[str, str]:
    """Return an environment in which a commit's id, which git prints, is the same in every run."""
    return _FIXED_DATES | environment | {"PATH": f"{folders.programs}:{environment['PATH']}"}


def put_wrapper(environment: dict[str, str], folders: Folders) -> None:
    """Put a `git` on PATH that sets the fixed dates, since some agents pass few variables to their shell."""
    git = shutil.which("git", path=environment["PATH"])
    if git:
        exports = "".join(f'export {name}="${{{name}:-{date}}}"\n' for name, date in _FIXED_DATES.items())
        script = f'#!/bin/sh\n{exports}exec {shlex.quote(str(Path(git).absolute()))} "$@"\n'
        put_file(folders.programs, "git", script.encode("utf-8", "surrogateescape"), 0o755)


def has_index(paths: Iterable[str]) -> bool:
    return any(_INDEX.fullmatch(path) for path in paths if path.endswith("index"))


def normalized_snapshot(entries: Snapshot, workspace: Path, start: Container[str]) -> Snapshot:
    """Return the snapshot with git's files in a form that is the same in every run.

    New objects and logs are left out, since the refs and the index say what they amount to.
    """
    normalized: Snapshot = {}
    commits = _CommitNamer(entries, workspace)
    for path, entry in entries.items():
        if path not in start and (_OBJECT.fullmatch(path) or _LOG.fullmatch(path)):
            continue
        normalized[path] = entry
        if entry.kind != "file":
            continue
        ref = _REF.fullmatch(path)
        if _LOG.fullmatch(path):
            normalized[path] = _with_text(entry, "")
        elif _INDEX.fullmatch(path):
            # An index in a format that is not known here stays as it is.
            with suppress(OSError, ValueError, struct.error):
                normalized[path] = _with_text(entry, _index_as_text(_read(workspace / path)))
        elif ref and entry.content.text:
            with suppress(RecursionError):
                normalized[path] = _with_text(entry, commits.replace_ids(ref["git"], entry.content.text))
    return normalized


def _with_text(entry: FileState, text: str) -> FileState:
    return FileState(FileChange(change="created", text=text, executable=entry.content.executable), entry.mode)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES)


def _index_as_text(index: bytes) -> str:
    """Return a line for each entry, like `git ls-files --stage`, with flags in place of the stage."""
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version not in (2, 3):
        raise ValueError
    lines = []
    start = 12
    for _ in range(count):
        mode, blob, flags = _ENTRY.unpack_from(index, start)
        entry_end = start + _ENTRY.size
        extended_flags = index[entry_end : entry_end + 2] if flags & _IS_EXTENDED else b""
        name_start = entry_end + len(extended_flags)
        end = index.index(0, name_start)
        name = index[name_start:end].decode(errors="backslashreplace")
        lines.append(f"{mode:o} {blob.hex()} {flags >> 12}{extended_flags.hex()}\t{name}\n")
        # NUL bytes pad each entry to a multiple of eight.
        start += (end - start + 8) // 8 * 8
    return "".join(lines)


class _CommitNamer:
    """Names commits and tags by all that they and their ancestors hold, apart from times."""

    def __init__(self, entries: Snapshot, workspace: Path) -> None:
        self._entries = entries
        self._workspace = workspace
        self._names: dict[tuple[str, str], str] = {}

    def replace_ids(self, git: str, ref: str) -> str:
        return _ID.sub(lambda found: self._name(git, found[0]), ref)

    def _name(self, git: str, commit: str) -> str:
        """Return a commit's subject and a digest of its content. A packed or missing one keeps its id."""
        if (git, commit) not in self._names:
            self._names[git, commit] = commit
            text = self._read_loose_object(f"{git}/objects/{commit[:2]}/{commit[2:]}")
            if text:
                head, _, message = text.partition("\n\n")
                head = _TIME.sub(r"\1", head)
                head = _LINK.sub(lambda link: f"{link[1]} {self._name(git, link[2])}", head)
                digest = hashlib.sha256(f"{head}\n\n{message}".encode()).hexdigest()
                subject = message.partition("\n")[0]
                self._names[git, commit] = f"{subject} (content {digest})"
        return self._names[git, commit]

    def _read_loose_object(self, path: str) -> str | None:
        # A path that is in the snapshot has no link on the way to it.
        if path in self._entries and self._entries[path].kind == "file":
            with suppress(OSError, zlib.error):
                data = zlib.decompressobj().decompress(_read(self._workspace / path), _MAX_BYTES)
                return data.partition(b"\0")[2].decode(errors="backslashreplace")
        return None
