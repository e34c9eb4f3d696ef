"""A throwaway copy of a project or an install, for an agent that writes beside its code."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import MB

# Past these a copy for each run takes too long.
_MAX_BYTES = 256 * MB
_MAX_ENTRIES = 20_000
TMP = Path("/tmp")
# Each entry of /tmp that stays in view is a mount of its own.
_MOST_IN_TMP = 200
_OF_A_RUN = re.compile("parity[0-9a-f]{12}")
_NOT_COPIED = (".git", ".parity", "node_modules")


@dataclass(frozen=True)
class CodeCopy:
    original: Path
    folder: Path
    # Dependencies and the like, which stay read-only.
    left_out: Sequence[Path]


def folder_to_copy(written: Path, code: Iterable[Path], run: Path) -> Path | None:
    """The outermost of the `code` folders whose copy would take a write to that path."""
    for folder in reversed(written.parents):
        if folder in code and not run.is_relative_to(folder):
            between = (each for each in written.parents if folder in each.parents)
            if not any(map(_is_left_out, between)) and _is_small(folder):
                return folder
    return None


def make_copy(original: Path, mirror: Path, writable: Sequence[Path], with_links: bool) -> CodeCopy:
    """Its path below `mirror` is the original's path below `/`.

    What is `writable` is left out, since the agent is to change the real thing.
    `with_links` is for a copy that is used where it lies. Links then lead to what is left out.
    """
    folder = mirror / original.relative_to("/")
    left_out: list[Path] = []

    def leave_out(parent: str, names: list[str]) -> list[str]:
        paths = [Path(parent, name) for name in names]
        kept_apart = [path for path in paths if _is_left_out(path) or path in writable]
        left_out.extend(kept_apart)
        return [path.name for path in paths if path in kept_apart or _cannot_be_copied(path)]

    try:
        shutil.copytree(original, folder, symlinks=True, ignore=leave_out)
        for path in left_out:
            stand_in = mirror / path.relative_to("/")
            if with_links:
                stand_in.symlink_to(path)
            elif path.is_dir():
                stand_in.mkdir()
            else:
                stand_in.touch()
    except OSError as error:
        raise ParityError(
            f"Cannot copy {original}, in which the agent writes: {error}."
            ' Make room, or list what it writes under "writable".'
        ) from None
    return CodeCopy(original, folder, [path for path in left_out if path not in writable])


def make_private_tmp(mirror: Path, needed: Collection[Path], mounted: Collection[Path]) -> CodeCopy:
    """A /tmp to write in. The folders of the real one show in it, first those with what is `needed`.

    What is `mounted` gets its place later.
    """
    folder = mirror / ".tmp"
    folder.mkdir(parents=True)
    # With os.path, an entry that may not be looked at is no error.
    folders = [path for path in TMP.iterdir() if os.path.isdir(path) and path not in mounted]  # noqa: PTH112
    folders.sort(key=lambda path: (not any(each.is_relative_to(path) for each in needed), path))
    shown = [path for path in folders if not _OF_A_RUN.fullmatch(path.name)][:_MOST_IN_TMP]
    return CodeCopy(TMP, folder, shown)


def link_surroundings(copies: Sequence[CodeCopy], mirror: Path) -> None:
    """So that `{root}/../lib`, and a `node_modules` above the project, are found from a copy too."""
    for parent in {parent for copy in copies for parent in copy.original.parents}:
        with suppress(PermissionError):
            for path in parent.iterdir():
                with suppress(FileExistsError):
                    (mirror / path.relative_to("/")).symlink_to(path)


def _is_left_out(path: Path) -> bool:
    is_folder = os.path.isdir(path) and not path.is_symlink()  # noqa: PTH112
    return is_folder and (path.name in _NOT_COPIED or os.path.exists(path / "pyvenv.cfg"))  # noqa: PTH110


def _cannot_be_copied(path: Path) -> bool:
    return not path.is_symlink() and not ((path.is_file() or path.is_dir()) and os.access(path, os.R_OK))


def _is_small(folder: Path) -> bool:
    entries = size = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_left_out(Path(parent, name))]
        entries += len(folders) + len(names)
        with suppress(OSError):
            size += sum(Path(parent, name).lstat().st_size for name in names)
        if entries > _MAX_ENTRIES or size > _MAX_BYTES:
            return False
    return True
