"""What the tracers saw of one run, and reading it from the files that they leave."""

import glob
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from parity.base.storage import MB

_MAX_FILE_BYTES = 64 * MB
_CHUNK_BYTES = 128 * 1024


class _Data(BaseModel):
    model_config = ConfigDict(defer_build=True)


class PythonFile(_Data):
    lines: set[int] = set()
    # The first line of each function that was called. A lambda's is negative.
    entered: set[int] = set()
    arcs: set[tuple[int, int]] = set()


class CompiledSource(_Data):
    """What a loader such as tsx made of a file, less the text."""

    line_lengths: list[int]
    mappings: str


class NodeScript(_Data):
    path: str
    # V8's ranges, each as its start, its end and its count. An inner one overrides those around it.
    ranges: list[int]
    # The offset of a call or a `throw`, for each time that an exception cut its statement short.
    throws: list[int] = []
    compiled: CompiledSource | None = None


class Layout(_Data):
    """Where one agent's code lies, on the machine that ran it."""

    # Files are named by their path from the first of these that holds them.
    homes: list[str] = []
    package_folders: list[str] = []
    # The packages that were installed from the user's own folders.
    local_packages: list[str] = []
    # The package that the command starts. It is the agent's own code if the agent has no other.
    program_package: str | None = None
    # The files that the command itself names.
    named_files: list[str] = []
    # For a commit of a repository on this machine: the top of its checkout, and of the user's working tree.
    working_tree: tuple[Path, Path] | None = None


class Hits(_Data):
    layout: Layout = Layout()
    # Why nothing was traced.
    why_none: str | None = None
    python: dict[str, PythonFile] = {}
    # A script is here once for each time that its process saved.
    node: list[NodeScript] = []
    # By path and line, whether the line ran.
    lcov: dict[str, dict[int, bool]] = {}
    # The path of each package that was loaded from a folder of packages, watched or not.
    packages: set[str] = set()

    @property
    def paths(self) -> set[str]:
        return {*self.python, *self.lcov, *(script.path for script in self.node)}


def read_hits(folder: Path, real_path: Callable[[str], str | None]) -> Hits:
    """Read what the tracers left in the folder. The agent could write there, so what is damaged is left out.

    `real_path` gives a file's path outside the run, or None for a file that is no part of the agent.
    """
    hits = Hits()
    for content in _contents(folder, "*.python"):
        with suppress(ValueError, KeyError, IndexError):
            _add_python_log(hits, os.fsdecode(content), real_path)
    for content in _contents(folder, "*.node"):
        with suppress(ValueError):
            saved = Hits.model_validate_json(content)
            hits.packages |= saved.packages
            for script in saved.node:
                path = real_path(script.path)
                if path:
                    hits.node.append(script.model_copy(update={"path": path}))
    hits.packages = {path for path in map(real_path, hits.packages) if path}
    return hits


def add_lcov(hits: Hits, folder: Path, real_path: Callable[[str], str | None]) -> None:
    """Add the lines of each LCOV file in the folder."""
    for content in [*_contents(folder, "*.lcov"), *_contents(folder, "lcov.info")]:
        lines: dict[int, bool] = {}
        for record in content.decode("utf-8-sig", "replace").splitlines():
            kind, _, value = record.strip().partition(":")
            if kind == "SF":
                path = real_path(value)
                lines = hits.lcov.setdefault(path, {}) if path else {}
            elif kind == "DA":
                with suppress(ValueError):
                    line, count, *_ = value.split(",")
                    lines[int(line)] = lines.get(int(line), False) or float(count) > 0


def _add_python_log(hits: Hits, log: str, real_path: Callable[[str], str | None]) -> None:
    files: dict[str, PythonFile] = {}
    # A process that was killed may have left half a line.
    for record in log.split("\n")[:-1]:
        kind, _, rest = record.partition(" ")
        if kind == "package":
            hits.packages.add(rest)
            continue
        number, _, rest = rest.partition(" ")
        if kind == "line":
            files[number].lines.add(int(rest))
        elif kind == "arc":
            start, end = rest.split()
            files[number].arcs.add((int(start), int(end)))
        elif kind == "enter":
            files[number].entered.add(int(rest))
        else:
            path = real_path(rest)
            files[number] = hits.python.setdefault(path, PythonFile()) if path else PythonFile()


def _contents(folder: Path, pattern: str) -> Iterator[bytes]:
    """Yield the content of each regular file that matches, up to its first NUL. A closed folder has none."""
    for name in sorted(glob.glob(pattern, root_dir=folder)):  # noqa: PTH207
        path = folder / name
        content = b""
        with (
            suppress(OSError),
            os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
        ):
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_FILE_BYTES:
                continue
            chunks = []
            for chunk in iter(lambda: file.read(_CHUNK_BYTES), b""):
                text, end, _ = chunk.partition(b"\0")
                chunks.append(text)
                if end:
                    break
            content = b"".join(chunks)
        yield content
