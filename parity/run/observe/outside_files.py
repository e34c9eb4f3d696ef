"""What is watched outside the workspace: everything beside it, and the user's own files in the home."""

import os
from collections.abc import Sequence

from parity.base.align import align
from parity.run.folders import OWN_NAMES, Folders
from parity.run.observe import workspace
from parity.run.observe.workspace import FileState, Snapshot
from parity.trace.model import FileChange

# The rest of the home is where agents keep their own state.
_USER_FILES = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"),
    *(".kshrc", ".cshrc", ".tcshrc", ".login", ".logout", ".config/fish/config.fish", ".config/fish/conf.d"),
    *(".ssh", ".gitconfig", ".config/git/config"),
)
_PRESENT = FileState(FileChange(change="created"))


def snapshot(folders: Folders, home_files: Sequence[str]) -> Snapshot:
    """Return the entries by paths that start with `../` or `~/`. Of `home_files`, only presence is kept."""
    limit = workspace.MAX_NEW_ENTRIES
    beside = workspace.snapshot(folders.run, lambda path: bool(OWN_NAMES.fullmatch(path)), limit)
    home = workspace.snapshot(folders.home, _is_agent_state, limit)
    entries = {f"../{path}": entry for path, entry in beside.items()}
    entries |= {f"~/{name}": _PRESENT for name in home_files if os.path.lexists(folders.home / name)}
    for path, entry in home.items():
        if _is_user_file(path) or entry.kind == "unreadable":
            entries[f"~/{path}"] = entry
    return entries


def changes(before: Snapshot, after: Snapshot) -> dict[str, FileChange]:
    """Return the changes. A text in the home is stored as its edit, since two agents' homes may differ."""
    changed = workspace.changes(before, after)
    for path, file in changed.items():
        if path.startswith("~/") and file.kind == "file" and file.text is not None:
            old = before[path].content.text if path in before else None
            changed[path] = file.model_copy(
                update={"change": "changed", "text": _as_edit(old or "", file.text)}
            )
    return changed


def _is_agent_state(path: str) -> bool:
    return not (_is_user_file(path) or _contains_user_files(path))


def _is_user_file(path: str) -> bool:
    return any(path == name or path.startswith(name + "/") for name in _USER_FILES)


def _contains_user_files(path: str) -> bool:
    return any(name.startswith(path + "/") for name in _USER_FILES)


def _as_edit(old: str, new: str) -> str:
    """Return the removed and added lines. Unchanged lines are left out, and `...` shows that some follow."""
    if new.startswith(old):
        new = new.removeprefix(old)
        old = ""
    old_lines = old.splitlines(keepends=True)
    new_lines = new.splitlines(keepends=True)
    pairs = align((old_lines, new_lines))
    if old_lines and all(None in pair for pair in pairs):
        return "-(all that it held)\n" + _as_edit("", new)
    lines: list[str] = []
    for old_index, new_index in pairs:
        if old_index is None:
            assert new_index is not None
            lines.append("+" + new_lines[new_index])
        elif new_index is None:
            lines.append("-" + old_lines[old_index])
        elif lines and lines[-1] != "...\n":
            lines.append("...\n")
    return "".join(line if line.endswith("\n") else f"{line}\n(no line break)\n" for line in lines)
