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
    """An environment in which a commit's id, which git prints, is the same in every run."""
    return _FIXED_DATES | environment | {"PATH": f"{folders.programs}:{environment['PATH']}"}


def put_wrapper(environment: dict[str, str], folders: Folders) -> None:
    """Some agents pass only PATH and a few more variables to their shell, so git gets the dates here too."""
    if git := shutil.which("git", path=environment["PATH"]):
        exports = "".join(f'export {name}="${{{name}:-{date}}}"\n' for name, date in _FIXED_DATES.items())
        script = f'#!/bin/sh\n{exports}exec {shlex.quote(str(Path(git).absolute()))} "$@"\n'
        put_file(folders.programs, "git", script.encode("utf-8", "surrogateescape"), 0o755)


def has_index(paths: Iterable[str]) -> bool:
    return any(_INDEX.fullmatch(path) for path in paths if path.endswith("index"))


def steadied(entries: Snapshot, workspace: Path, start: Container[str]) -> Snapshot:
    """New objects and logs are left out, since the refs and the index say what they amount to."""
    steady: Snapshot = {}
    commits = _Commits(entries, workspace)
    for path, entry in entries.items():
        if path not in start and (_OBJECT.fullmatch(path) or _LOG.fullmatch(path)):
            continue
        steady[path] = entry
        if entry.kind != "file":
            continue
        if _LOG.fullmatch(path):
            steady[path] = _with_text(entry, "")
        elif _INDEX.fullmatch(path):
            # One in a form that is not known here stays as it is.
            with suppress(OSError, ValueError, struct.error):
                steady[path] = _with_text(entry, _staged(_read(workspace / path)))
        elif (ref := _REF.fullmatch(path)) and entry.content.text:
            with suppress(RecursionError):
                steady[path] = _with_text(entry, commits.described(ref["git"], entry.content.text))
    return steady


def _with_text(entry: FileState, text: str) -> FileState:
    return FileState(FileChange(change="created", text=text, executable=entry.content.executable), entry.mode)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES)


def _staged(index: bytes) -> str:
    """A line for each entry, as from `git ls-files --stage`, with its flags in the place of the stage."""
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version not in (2, 3):
        raise ValueError
    lines, start = [], 12
    for _ in range(count):
        mode, blob, flags = _ENTRY.unpack_from(index, start)
        more = index[start + _ENTRY.size : start + _ENTRY.size + 2] if flags & _IS_EXTENDED else b""
        name_at = start + _ENTRY.size + len(more)
        end = index.index(0, name_at)
        name = index[name_at:end].decode(errors="backslashreplace")
        lines.append(f"{mode:o} {blob.hex()} {flags >> 12}{more.hex()}\t{name}\n")
        start += (end - start + 8) // 8 * 8
    return "".join(lines)


class _Commits:
    """Names commits and tags by all that they and their ancestors hold, apart from times."""

    def __init__(self, entries: Snapshot, workspace: Path) -> None:
        self._entries, self._workspace = entries, workspace
        self._names: dict[tuple[str, str], str] = {}

    def described(self, git: str, ref: str) -> str:
        return _ID.sub(lambda found: self._name(git, found[0]), ref)

    def _name(self, git: str, commit: str) -> str:
        """One that is packed or missing keeps its id."""
        if (git, commit) not in self._names:
            self._names[git, commit] = commit
            if text := self._loose(f"{git}/objects/{commit[:2]}/{commit[2:]}"):
                head, _, message = text.partition("\n\n")
                head = _LINK.sub(lambda link: f"{link[1]} {self._name(git, link[2])}", _TIME.sub(r"\1", head))
                digest = hashlib.sha256(f"{head}\n\n{message}".encode()).hexdigest()
                subject = message.partition("\n")[0]
                self._names[git, commit] = f"{subject} (content {digest})"
        return self._names[git, commit]

    def _loose(self, path: str) -> str | None:
        # The snapshot has followed no link to it.
        if path in self._entries and self._entries[path].kind == "file":
            with suppress(OSError, zlib.error):
                data = zlib.decompressobj().decompress(_read(self._workspace / path), _MAX_BYTES)
                return data.partition(b"\0")[2].decode(errors="backslashreplace")
        return None
