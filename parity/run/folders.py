"""The throwaway folders of one run."""

import os
import re
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.locks import locked

_OWNER = "owner.pid"
_ROOM_BYTES = 65_536
# What `parity` itself keeps in a run's folder.
OWN_NAMES = re.compile(
    r"workspace|home|tmp|parity-(?:bin|services|code|ports|refusals)|owner\.pid|tmux\.conf|tmux-\d+(?:\.lock)?"
    r"|terminal\.(?:order|draft|outcome|unread)"
)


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

    @property
    def programs(self) -> Path:
        """Ours, ahead of all others on PATH. Only some runs have it."""
        return self.run / "parity-bin"

    @property
    def services(self) -> Path:
        """What the agent needs on disk to reach its services. Only some runs have it."""
        return self.run / "parity-services"

    @property
    def code(self) -> Path:
        """Copies of the agent's code, each below its original's path. Only some runs have it."""
        return self.run / "parity-code"

    def locate(self, pattern: str) -> tuple[Path, str]:
        """The folder that a path from a probe or the config starts in, and the rest of it."""
        return (self.home, pattern[2:]) if pattern.startswith("~/") else (self.workspace, pattern)

    def restore_workspace(self) -> None:
        """Give the next turn a folder to start in, whatever the last one left in its place."""
        for folder in (self.run, self.workspace):
            if not _is_folder(folder):
                folder.unlink(missing_ok=True)
                folder.mkdir(mode=0o700)
            elif not os.access(folder, os.X_OK):
                folder.chmod(stat.S_IRWXU)

    def check_room(self) -> None:
        """On a full disk both agents fail to write, alike. A trial write also meets quotas and inodes."""
        try:
            with tempfile.TemporaryFile(dir=self.run.parent) as trial:
                trial.write(bytes(_ROOM_BYTES))
        except OSError as error:
            raise ParityError(
                f"{self.run.parent}: {error.strerror}, so what the agents did there shows nothing. "
                "Make room, or set TMPDIR to another folder."
            ) from None


def is_direct(path: Path) -> bool:
    """Whether no link is on the way to it. The run's own folders have none."""
    return os.path.realpath(path) == str(path)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


@contextmanager
def throwaway_folders() -> Iterator[Folders]:
    # Every name has one length, so that output cut at a limit is cut at the same place on both sides.
    folders = Folders(Path(tempfile.gettempdir()).resolve() / f"parity{secrets.token_hex(6)}")
    _clear_abandoned(folders.run.parent)
    with ExitStack() as stack:
        try:
            folders.run.mkdir(mode=0o700)
            stack.callback(remove_tree, folders.run)
            # The lock ends with this process, however that ends. A pid alone may be reused, or be another
            # container's. The tag comes after it, so a folder with a tag and no lock is abandoned.
            stack.enter_context(locked(folders.run))
            (folders.run / _OWNER).write_text(f"{os.getpid()}\n")
            for folder in (folders.workspace, folders.home, folders.temp):
                folder.mkdir()
        except OSError as error:
            raise ParityError(
                f"Cannot make {folders.run}: {error.strerror}. Set TMPDIR to a folder that you can write to."
            ) from None
        folders.check_room()
        yield folders


def empty_folders(folders: Folders) -> bool:
    """Whether they could be made as new."""
    try:
        folders.run.chmod(0o700)
        for path in folders.run.iterdir():
            if path.name != _OWNER:
                remove_tree(path)
        if [path.name for path in folders.run.iterdir()] != [_OWNER]:
            return False
        for folder in (folders.workspace, folders.home, folders.temp):
            folder.mkdir()
    except OSError:
        return False
    return True


@cache
def _clear_abandoned(temp: Path) -> None:
    """Once a process: remove what a killed `parity` of this user left, its terminals included."""
    for tag in temp.glob(f"parity{'[0-9a-f]' * 12}/{_OWNER}"):
        with suppress(OSError), locked(tag.parent):
            if tag.lstat().st_uid == os.getuid() and not tag.parent.is_symlink():
                end_strays(str(Folders(tag.parent).temp))
                remove_tree(tag.parent)


def end_strays(temp_folder: str) -> None:
    """End what has this run's TMPDIR: on macOS, which cannot adopt orphans, or after a killed supervisor."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("TMPDIR") == temp_folder:
                process.kill()


def put_file(folder: Path, name: str, content: bytes, mode: int = 0o644) -> None:
    """It takes the place of a link or special file, and is never written through one."""
    path, failure = folder / name, f'Cannot write "{name}" into the run\'s {folder.name}'
    if not is_direct(parent := path.parent):
        raise ParityError(f"{failure}: a link is on the way. Use another path.")
    try:
        if not parent.is_dir():
            parent.mkdir(parents=True)
        path.unlink(missing_ok=True)
        with path.open("xb") as file:
            file.write(content)
            os.fchmod(file.fileno(), mode)
    except OSError as error:
        raise ParityError(f"{failure}: {error.strerror}. Use another path, or make room.") from None


def remove_tree(top: Path) -> None:
    """Each folder is first moved to the top. `shutil.rmtree` fails on deep trees and read-only folders."""
    with suppress(OSError):
        if not _is_folder(top):
            top.unlink()
            return
        top.chmod(stat.S_IRWXU)
        # The files at the top go last, since one of them marks the tree as ours to clear after a kill.
        pending = [path for path in top.iterdir() if _is_folder(path)]
        while pending:
            with suppress(OSError):
                _remove_folder(pending.pop(), top, pending)
        _remove_folder(top, top, pending)


def _remove_folder(folder: Path, top: Path, pending: list[Path]) -> None:
    folder.chmod(stat.S_IRWXU)
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    Path(entry).chmod(stat.S_IRWXU)
                    pending.append(Path(entry).rename(top / secrets.token_hex(8)))
                else:
                    os.unlink(entry)  # noqa: PTH108
    folder.rmdir()
