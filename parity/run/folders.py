"""The throwaway folders of one run."""

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from parity.errors import ParityError


@dataclass(frozen=True)
class Folders:
    run: Path

    @property
    def workspace(self) -> Path:
        return self.run / "workspace"

    @property
    def home(self) -> Path:
        return self.run / "home"

    @property
    def temp(self) -> Path:
        return self.run / "tmp"

    def locate(self, pattern: str) -> tuple[Path, str]:
        """The folder that a path from a probe or the config starts in, and the rest of it."""
        return (self.home, pattern[2:]) if pattern.startswith("~/") else (self.workspace, pattern)


@contextmanager
def throwaway_folders() -> Iterator[Folders]:
    # Every name has one length, so that output cut at a limit is cut at the same place on both sides.
    folders = Folders(Path(tempfile.gettempdir()).resolve() / f"parity{secrets.token_hex(6)}")
    try:
        folders.run.mkdir(mode=0o700)
        for folder in (folders.workspace, folders.home, folders.temp):
            folder.mkdir()
    except OSError as error:
        raise ParityError(f"Cannot make {folders.run}: {error.strerror}.") from None
    try:
        yield folders
    finally:
        remove_tree(folders.run)


def put_file(folder: Path, name: str, content: bytes, mode: int = 0o644) -> None:
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode)
    except OSError as error:
        raise ParityError(f'Cannot write "{name}" into the run\'s {folder.name}: {error.strerror}.') from None


def remove_tree(folder: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            # Agents and their toolchains leave read-only folders.
            for parent, names, _ in os.walk(folder):
                for path in (Path(parent, name) for name in names):
                    with suppress(OSError):
                        if not path.is_symlink():
                            path.chmod(stat.S_IRWXU)
            shutil.rmtree(folder, ignore_errors=True)
