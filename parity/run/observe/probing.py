"""Reading what an agent leaves: its answer, its session store, and probed state."""

import errno
import os
import sqlite3
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.documents import documents_in, last_match, search
from parity.base.storage import MB
from parity.config.agent import FinalText, SessionStore
from parity.run.folders import Folders, is_direct
from parity.run.services.sqlite import MAX_DATABASE_BYTES, copy_of_database
from parity.scenario.probe import UNREADABLE, Probe

# For all the files that one pattern finds.
_MAX_TEXT_BYTES = 64 * MB


def final_text(where: FinalText | None, stdout: str, folders: Folders) -> str | None:
    """None where the config says where to look and nothing is there."""
    if where is None:
        return stdout.rstrip("\r\n")
    text: str | None = stdout
    if where.file:
        try:
            text = next(map(_text, _within(_files(where.file, folders)[-1:])), None)
        except OSError:
            return None
    if text is not None and where.jmespath:
        found = search(where.jmespath, documents_in(text))
        text = None if found in (None, []) else found if isinstance(found, str) else jsontext.dumps(found)
    if text is not None and where.regex:
        text = last_match(where.regex, text)
    return None if text is None else text.rstrip("\r\n")


def session_nodes(store: SessionStore, folders: Folders) -> int | None:
    """None where there is no store that can be read, or no message in it."""
    try:
        return _count(store, _within(_files(store.file, folders), bool(store.sql))) or None
    except OSError:
        return None


def _count(store: SessionStore, files: list[Path]) -> int:
    count = 0
    for path in files:
        if store.sql:
            rows = _query(path, store.sql)
            if rows is not None:
                count += rows if isinstance(rows, int) else len(rows) if isinstance(rows, list) else 1
        else:
            lines = documents_in(_text(path))
            count += len(search(f"[?{store.filter}]", lines) or [] if store.filter else lines)
    return count


def probed(probe: Probe, folders: Folders) -> Json:
    """One file's value, a list of them where a glob finds several, or None."""
    assert probe.file is not None
    try:
        return _value(probe, _within(_files(probe.file, folders), bool(probe.sql)))
    except OSError:
        return UNREADABLE


def printed(probe: Probe, stdout: str) -> Json:
    """The value of a probe whose command printed this."""
    if not probe.jmespath:
        return stdout
    documents = documents_in(stdout)
    found = search(probe.jmespath, documents[0] if len(documents) == 1 else documents)
    return None if found == [] else found


def _value(probe: Probe, files: list[Path]) -> Json:
    values = []
    for path in files:
        if probe.sql:
            values.append(_query(path, probe.sql))
        elif probe.jmespath:
            documents = documents_in(_text(path))
            is_one = len(documents) == 1 and path.suffix not in (".jsonl", ".ndjson")
            values.append(search(probe.jmespath, documents[0] if is_one else documents))
        else:
            values.append(_text(path))
    values = [value for value in values if value not in (None, [])]
    return values[0] if len(values) == 1 else values or None


def _files(pattern: str, folders: Folders) -> list[Path]:
    """Oldest first, since the names of session files are often random."""
    folder, rest = folders.locate(pattern)
    try:
        found = [path for path in folder.glob(rest) if is_direct(path) and path.is_file()]
        return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path))
    except ValueError:
        return []
    except RecursionError:
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG)) from None


def _within(files: list[Path], is_database: bool = False) -> list[Path]:
    """Raises past the limit, since a part would pass for the whole."""
    if sum(path.stat().st_size for path in files) > (MAX_DATABASE_BYTES if is_database else _MAX_TEXT_BYTES):
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
    return files


def _text(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape")


def _query(path: Path, sql: str) -> Json:
    """A lone value, a list for one column, or a list of rows."""
    try:
        with copy_of_database(path) as database:
            rows = database.execute(sql).fetchall()
    except sqlite3.Error:
        return None
    cells = [[cell.hex() if isinstance(cell, bytes) else cell for cell in row] for row in rows]
    values = [row[0] if len(row) == 1 else row for row in cells]
    return values[0] if len(values) == 1 and len(cells[0]) == 1 else values
