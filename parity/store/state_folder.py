"""`.parity/`: the folder of a project that holds what is not committed."""

from pathlib import Path

from parity.base.storage import write_atomically


def state_folder(root: Path) -> Path:
    """Return the folder, after making sure that it exists and that git ignores it."""
    folder = root / ".parity"
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", "*\n")
    return folder
