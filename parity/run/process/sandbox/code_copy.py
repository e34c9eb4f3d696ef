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
_MAX_TMP_ENTRIES = 200
_RUN_FOLDER_NAME = re.compile("parity[0-9a-f]{12}")
_NOT_COPIED = (".git", ".parity", "node_modules")


@dataclass(frozen=True)
class CodeCopy:
    original: Path
    folder: Path
    # Dependencies and the like, which stay read-only.
    left_out: Sequence[Path]


def folder_to_copy(written: Path, code: Iterable[Path], run: Path) -> Path | None:
    """Return the outermost of the `code` folders whose copy would take a write to `written`."""
    for folder in reversed(written.parents):
        if folder in code and not run.is_relative_to(folder):
            between = (each for each in written.parents if folder in each.parents)
            if not any(map(_is_left_out, between)) and _is_small(folder):
                return folder
    return None


def make_copy(original: Path, mirror: Path, writable: Sequence[Path], with_links: bool) -> CodeCopy:
    """Copy a folder, so that the copy's path below `mirror` is the original's path below `/`.

    What is `writable` is left out, since the agent is to change the real thing. `with_links` is for a copy
    that is not mounted, but used where it lies. Links then lead to what is left out.
    """
    folder = mirror / original.relative_to("/")
    left_out: list[Path] = []

    def leave_out(parent: str, names: list[str]) -> list[str]:
        paths = [Path(parent, name) for name in names]
        excluded = [path for path in paths if _is_left_out(path) or path in writable]
        left_out.extend(excluded)
        return [path.name for path in paths if path in excluded or _cannot_be_copied(path)]

    try:
        shutil.copytree(original, folder, symlinks=True, ignore=leave_out)
        for path in left_out:
            placeholder = mirror / path.relative_to("/")
            if with_links:
                placeholder.symlink_to(path)
            elif path.is_dir():
                placeholder.mkdir()
            else:
                placeholder.touch()
    except OSError as error:
        raise ParityError(
            f"Cannot copy {original}, in which the agent writes: {error}."
            ' Make room, or list what it writes under "writable".'
        ) from None
    return CodeCopy(original, folder, [path for path in left_out if path not in writable])


def make_private_tmp(mirror: Path, needed: Collection[Path], mounted: Collection[Path]) -> CodeCopy:
    """Make a writable /tmp in which the folders of the real one show, read-only.

    Folders that hold something `needed` come first. Those that are `mounted` get their place later.
    """
    folder = mirror / ".tmp"
    folder.mkdir(parents=True)
    # With os.path, an entry that may not be looked at is no error.
    folders = [path for path in TMP.iterdir() if os.path.isdir(path) and path not in mounted]  # noqa: PTH112

    def is_needed(path: Path) -> bool:
        return any(each.is_relative_to(path) for each in needed)

    folders.sort(key=lambda path: (not is_needed(path), path))
    shown = [path for path in folders if not _RUN_FOLDER_NAME.fullmatch(path.name)][:_MAX_TMP_ENTRIES]
    return CodeCopy(TMP, folder, shown)


def link_surroundings(copies: Sequence[CodeCopy], mirror: Path) -> None:
    """Link what lies around the originals into `mirror`.

    That way `{root}/../lib`, and a `node_modules` above the project, are found from a copy too.
    """
    parents: set[Path] = set()
    for copy in copies:
        parents.update(copy.original.parents)
    for parent in parents:
        with suppress(PermissionError):
            for path in parent.iterdir():
                with suppress(FileExistsError):
                    (mirror / path.relative_to("/")).symlink_to(path)


def _is_left_out(path: Path) -> bool:
    is_folder = os.path.isdir(path) and not path.is_symlink()  # noqa: PTH112
    return is_folder and (path.name in _NOT_COPIED or os.path.exists(path / "pyvenv.cfg"))  # noqa: PTH110


def _cannot_be_copied(path: Path) -> bool:
    if path.is_symlink():
        return False
    is_special = not (path.is_file() or path.is_dir())
    return is_special or not os.access(path, os.R_OK)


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
