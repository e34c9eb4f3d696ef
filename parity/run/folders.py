"""The throwaway folders of one run: making them, writing into them and removing them."""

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
from parity.base.supervisor import COVERAGE_FOLDER

_OWNER_FILE = "owner.pid"
_TRIAL_WRITE_BYTES = 65_536
# What `parity` itself keeps in a run's folder.
OWN_NAMES = re.compile(
    r"workspace|home|tmp|parity-(?:bin|services|code|ports|refusals|stdin|waits)|owner\.pid"
    r"|tmux\.conf|tmux-\d+(?:\.lock)?|\.parity-coverage|terminal\.(?:order|draft|outcome|unread)"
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
        """Our own programs, which come first on PATH. Only some runs have this folder."""
        return self.run / "parity-bin"

    @property
    def services(self) -> Path:
        """The files that the agent needs to reach its services. Only some runs have this folder."""
        return self.run / "parity-services"

    @property
    def code(self) -> Path:
        """Copies of the agent's code, each below its original's path. Only some runs have this folder."""
        return self.run / "parity-code"

    @property
    def coverage(self) -> Path:
        """The tracers, and what they have seen. Only some runs have this folder."""
        return self.run / COVERAGE_FOLDER

    def locate(self, pattern: str) -> tuple[Path, str]:
        """Split a path from a probe or the config into the folder that it starts in, and the rest."""
        if pattern.startswith("~/"):
            return self.home, pattern.removeprefix("~/")
        return self.workspace, pattern

    def restore_workspace(self) -> None:
        """Give the next turn a folder to start in, whatever the last one left in its place."""
        for folder in (self.run, self.workspace):
            if not _is_folder(folder):
                folder.unlink(missing_ok=True)
                folder.mkdir(mode=0o700)
            elif not os.access(folder, os.X_OK):
                folder.chmod(stat.S_IRWXU)

    def check_disk_space(self) -> None:
        """Raise if the disk is full, since both agents would fail to write and so would match.

        A trial write also runs into quotas and a lack of inodes.
        """
        try:
            with tempfile.TemporaryFile(dir=self.run.parent) as trial:
                trial.write(bytes(_TRIAL_WRITE_BYTES))
        except OSError as error:
            raise ParityError(
                f"{self.run.parent}: {error.strerror}, so what the agents did there shows nothing. "
                "Make room, or set TMPDIR to another folder."
            ) from None


def has_no_symlinks(path: Path) -> bool:
    """Return whether no part of the path is a symbolic link. The run's own folders have none."""
    return os.path.realpath(path) == str(path)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


@contextmanager
def throwaway_folders() -> Iterator[Folders]:
    """Make a run's folders in the system's temp folder, and remove them when the block ends."""
    # Every name has one length, so that output cut at a limit is cut at the same place on both sides.
    folders = Folders(Path(tempfile.gettempdir()).resolve() / f"parity{secrets.token_hex(6)}")
    _remove_abandoned_folders(folders.run.parent)
    with ExitStack() as stack:
        try:
            folders.run.mkdir(mode=0o700)
            stack.callback(remove_tree, folders.run)
            # The lock ends with this process, however that ends. A pid alone may be reused, or be another
            # container's. The owner file is written after the lock is taken, so a folder with that file
            # and no lock is abandoned.
            stack.enter_context(locked(folders.run))
            (folders.run / _OWNER_FILE).write_text(f"{os.getpid()}\n")
            for folder in (folders.workspace, folders.home, folders.temp):
                folder.mkdir()
        except OSError as error:
            raise ParityError(
                f"Cannot make {folders.run}: {error.strerror}. Set TMPDIR to a folder that you can write to."
            ) from None
        folders.check_disk_space()
        yield folders


def empty_folders(folders: Folders) -> bool:
    """Empty the folders for another run, and return whether that succeeded.

    The agent's three folders themselves stay, since a server that goes on running works in one of them.
    """
    own = [folders.workspace, folders.home, folders.temp]
    try:
        folders.run.chmod(0o700)
        left = [path for path in folders.run.iterdir() if path.name != _OWNER_FILE and path not in own]
        for folder in own:
            if not _is_folder(folder):
                remove_tree(folder)
                folder.mkdir()
            folder.chmod(0o755)
            left += folder.iterdir()
        for path in left:
            remove_tree(path)
    except OSError:
        return False
    return not any(map(os.path.lexists, left))


@cache
def _remove_abandoned_folders(temp: Path) -> None:
    """Remove what a killed `parity` of this user left, terminals included. Runs once a process."""
    for owner_file in temp.glob(f"parity{'[0-9a-f]' * 12}/{_OWNER_FILE}"):
        with suppress(OSError), locked(owner_file.parent):
            if owner_file.lstat().st_uid == os.getuid() and not owner_file.parent.is_symlink():
                end_strays(str(Folders(owner_file.parent).temp))
                remove_tree(owner_file.parent)


def end_strays(temp_folder: str) -> None:
    """Kill every process that has this run's TMPDIR.

    That is needed on macOS, which cannot adopt orphans, and after a supervisor was killed.
    """
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("TMPDIR") == temp_folder:
                process.kill()


def put_file(folder: Path, name: str, content: bytes, mode: int = 0o644) -> None:
    """Write a file, replacing a link or special file of that name and never writing through one."""
    path = folder / name
    parent = path.parent
    failure = f'Cannot write "{name}" into the run\'s {folder.name}'
    if not has_no_symlinks(parent):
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
    """Remove as much as possible of a file or folder, without raising.

    `shutil.rmtree` fails on deep trees and read-only folders, so each folder is first moved to the top.
    """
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
    """Remove a folder and its files. Its subfolders are moved to `top` and added to `pending`."""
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
