"""Reading users' text files and writing ours."""

import io
import os
import re
import secrets
import time
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.locks import locked

MB = 1024 * 1024
_DRAFT = f".{'[0-9a-f]' * 12}.draft"
# A draft is locked before its first byte is written, so an empty one may be a moment from its lock.
_EMPTY_DRAFT_SECONDS = 60
# Spaces and quotes that come with text pasted from a web page or a word processor.
_LOOKALIKE = re.compile("[\u00a0\u2000-\u200b\u2018\u2019\u201c\u201d\u202f\u3000\ufeff]")


def read_text(path: Path, *, max_bytes: int) -> str:
    """Return the file as UTF-8 text, less any BOM, with CRLF read as LF."""
    try:
        return io.TextIOWrapper(_read(path, max_bytes), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ParityError(
            f"{display_path(path)}: the file is not UTF-8 (byte {error.start}). Save it as UTF-8."
        ) from None
    except OSError as error:
        raise ParityError(
            f"{display_path(path)}: {error.strerror}. Check the path and its permissions."
        ) from None


def _read(path: Path, max_bytes: int) -> io.BytesIO:
    data = io.BytesIO()
    with open(path, "rb", opener=_open_without_waiting) as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe or device has no size, so the limit is also held while reading.
        while size <= max_bytes and (chunk := file.read(MB)):
            data.write(chunk)
            size = data.tell()
    if size > max_bytes:
        raise ParityError(
            f"{display_path(path)}: the file is larger than the limit of {max_bytes // MB} MB."
            " Make it smaller, or check that it is the right file."
        )
    data.seek(0)
    return data


def _open_without_waiting(path: str | Path, flags: int) -> int:
    """Open so that a FIFO which nothing writes to reads as empty. A plain open would wait for ever."""
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def lookalike_hint(text: str, line: int) -> str:
    """Return a sentence on a look-alike character near a syntax error, or nothing if there is none."""
    numbered_lines = list(enumerate(text.split("\n", line)[:line], 1))
    # A parser may notice the character only a line later.
    for number, content in reversed(numbered_lines[-2:]):
        found = _LOOKALIKE.search(content)
        if found:
            return f" Line {number} holds U+{ord(found[0]):04X} {unicodedata.name(found[0])}."
    return ""


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write so that a reader, or a crash, sees the old file or the new one and nothing between."""
    write_together({path: content})


def write_together(files: Mapping[Path, str | bytes]) -> None:
    """Write several files as one change.

    A full disk leaves all the old files. A kill may leave some missing, but never old beside new.
    """
    try:
        with ExitStack() as stack:
            drafts = {}
            for path, content in files.items():
                drafts[path] = stack.enter_context(_draft(path.parent, content))
            for path in list(files)[1:]:
                path.unlink(missing_ok=True)
            for path, draft in drafts.items():
                draft.replace(path)
    except OSError as error:
        raise write_error(path, error) from None


def write_error(path: Path, error: OSError) -> ParityError:
    return ParityError(
        f"{display_path(path)}: cannot write: {error.strerror}."
        " Check the folder, its permissions and the room on its disk."
    )


@contextmanager
def _draft(folder: Path, content: str | bytes) -> Iterator[Path]:
    """Yield a hidden, locked file with the content. It is removed afterwards unless it was renamed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{secrets.token_hex(6)}.draft"
    draft.touch(exist_ok=False)
    try:
        with locked(draft, wait=True):
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            yield draft
    finally:
        draft.unlink(missing_ok=True)


def clear_drafts(root: Path, folders: str) -> None:
    """Remove what a killed writer left in the folders that the glob names. A live one holds a lock."""
    for draft in root.glob(f"{folders}/{_DRAFT}"):
        with suppress(OSError):
            status = draft.stat()
            if status.st_size or time.time() - status.st_mtime > _EMPTY_DRAFT_SECONDS:
                with locked(draft):
                    draft.unlink()


def display_path(path: Path) -> str:
    """Return the path as the user would type it from the current folder."""
    return min(os.path.relpath(path), str(path), key=len)
