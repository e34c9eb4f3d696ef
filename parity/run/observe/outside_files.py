"""What is watched outside the workspace: all beside it, and the user's things in the home."""

import os
from collections.abc import Sequence

from parity.base.align import align
from parity.run.folders import OWN_NAMES, Folders
from parity.run.observe import workspace
from parity.run.observe.workspace import FileState, Snapshot
from parity.trace.model import FileChange

# The rest of the home is where agents keep their own state.
_USERS = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"),
    *(".kshrc", ".cshrc", ".tcshrc", ".login", ".logout", ".config/fish/config.fish", ".config/fish/conf.d"),
    *(".ssh", ".gitconfig", ".config/git/config"),
)
_PRESENT = FileState(FileChange(change="created"))


def snapshot(folders: Folders, home_files: Sequence[str]) -> Snapshot:
    """By paths that start with `../` or `~/`. Of `home_files` it holds only that they are there."""
    most = workspace.MAX_NEW_ENTRIES
    beside = workspace.snapshot(folders.run, lambda path: bool(OWN_NAMES.fullmatch(path)), most)
    home = workspace.snapshot(folders.home, lambda path: not (_is_users(path) or _holds_users(path)), most)
    entries = {f"../{path}": entry for path, entry in beside.items()}
    entries |= {f"~/{name}": _PRESENT for name in home_files if os.path.lexists(folders.home / name)}
    return entries | {
        f"~/{path}": entry for path, entry in home.items() if _is_users(path) or entry.kind == "unreadable"
    }


def changes(before: Snapshot, after: Snapshot) -> dict[str, FileChange]:
    """Two agents may start with different homes, so a text there is stored as the edit that was made."""
    changed = workspace.changes(before, after)
    for path, file in changed.items():
        if path.startswith("~/") and file.kind == "file" and file.text is not None:
            old = before[path].content.text if path in before else None
            changed[path] = file.model_copy(update={"change": "changed", "text": _edit(old or "", file.text)})
    return changed


def _is_users(path: str) -> bool:
    return any(path == name or path.startswith(name + "/") for name in _USERS)


def _holds_users(path: str) -> bool:
    return any(name.startswith(path + "/") for name in _USERS)


def _edit(old: str, new: str) -> str:
    """The lines that went and came. Those that stayed are left out, and `...` shows that some follow."""
    if new.startswith(old):
        old, new = "", new.removeprefix(old)
    ours, theirs = old.splitlines(keepends=True), new.splitlines(keepends=True)
    pairs = align((ours, theirs))
    if ours and all(None in pair for pair in pairs):
        return "-(all that it held)\n" + _edit("", new)
    lines: list[str] = []
    for i, j in pairs:
        if i is None or j is None:
            lines.append("+" + theirs[j or 0] if i is None else "-" + ours[i])
        elif lines and lines[-1] != "...\n":
            lines.append("...\n")
    return "".join(line if line.endswith("\n") else f"{line}\n(no line break)\n" for line in lines)
