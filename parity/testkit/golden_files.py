"""Reads golden files: the expected values that a project keeps beside its tests."""

import os
import sys
from pathlib import Path
from typing import Any

from parity.base.errors import ParityError
from parity.base.storage import MB, display_path, read_text
from parity.base.validation import parse_json
from parity.config.project import FILE_NAME

_ROOT_MARKERS = (FILE_NAME, "pyproject.toml", "setup.py", ".git")


def golden_text(path: str | os.PathLike[str], *, root: str | os.PathLike[str] | None = None) -> str:
    """Return the text of a golden file, without any BOM and with CRLF read as LF.

    Args:
        path: The file's path, relative to `root`.
        root: By default the nearest folder above the calling file that holds `parity.toml`,
            `pyproject.toml`, `setup.py` or `.git`.

    Raises:
        FileNotFoundError: The file does not exist. It is never created for you.
    """
    return _read(_resolve_path(path, root))


def golden_json(path: str | os.PathLike[str], *, root: str | os.PathLike[str] | None = None) -> Any:
    """Return a golden file parsed as JSON, with no number rounded. It is found as by `golden_text`."""
    file = _resolve_path(path, root)
    return parse_json(_read(file), display_path(file))


def _read(file: Path) -> str:
    if not file.is_file():
        raise FileNotFoundError(f"There is no golden file {file}. It is never made for you.")
    return read_text(file, max_bytes=256 * MB)


def _resolve_path(path: str | os.PathLike[str], root: str | os.PathLike[str] | None) -> Path:
    """Return the path below `root`, or else below the root of the project that called the public function.

    The current folder is of no use, since tests are run from any folder and may change it.
    """
    if root is not None:
        return Path(root, path)
    # Frame 1 is `golden_text` or `golden_json`, and frame 2 is its caller.
    caller_globals = sys._getframe(2).f_globals
    caller = Path(caller_globals.get("__file__", "-")).resolve()
    for folder in caller.parents:
        if any((folder / marker).exists() for marker in _ROOT_MARKERS):
            return folder / path
    raise ParityError(f"No folder from {caller.parent} up holds {', '.join(_ROOT_MARKERS)}. Pass root=.")
