"""Reading users' text files and writing ours."""

import os
import secrets
from pathlib import Path

from parity.errors import ParityError

MB = 1024 * 1024


def read_text(path: Path, *, max_bytes: int) -> str:
    """The file as UTF-8 text, less any BOM, with CRLF read as LF."""
    try:
        if path.stat().st_size > max_bytes:
            raise ParityError(f"{shown(path)}: the file is larger than the limit of {max_bytes // MB} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ParityError(
            f"{shown(path)}: the file is not UTF-8 (byte {error.start}). Save it as UTF-8."
        ) from None
    except OSError as error:
        raise ParityError(f"{shown(path)}: {error.strerror}.") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write so that a reader, or a crash, sees the old file or the new one and nothing between."""
    draft = path.with_name(f".{secrets.token_hex(6)}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ParityError(f"{shown(path)}: cannot write: {error.strerror}.") from None


def shown(path: Path) -> str:
    """The path as the user would type it from the current folder."""
    return min(os.path.relpath(path), str(path), key=len)
