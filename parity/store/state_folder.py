"""`.parity/`, the folder of a project that holds what is not committed, and the drafts of a killed writer."""

from pathlib import Path

from parity.base.storage import clear_drafts, write_atomically

_WRITTEN_FOLDERS = (
    ".",
    "reports",
    "traces/**",
    "cassettes/**",
    "scenarios/**",
    ".parity",
    ".parity/proposed/**",
)


def state_folder(root: Path) -> Path:
    """Return the folder, after making sure that it exists and that git ignores it."""
    folder = root / ".parity"
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", "*\n")
    return folder


def clear_project_drafts(root: Path) -> None:
    """Remove the half-written files that a killed command left in the folders which parity writes to."""
    for folders in _WRITTEN_FOLDERS:
        clear_drafts(root, folders)
