"""Reading what an agent leaves: its answer, its session store, and probed state."""

import errno
import os
import sqlite3
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.base.value_extraction import json_documents_in, last_match, search_jmespath
from parity.config.agent import FinalText, SessionStore
from parity.run.folders import Folders, has_no_symlinks
from parity.run.services.sqlite import MAX_DATABASE_BYTES, copy_of_database
from parity.scenario.probe import UNREADABLE, Probe

# For all the files that one pattern finds.
_MAX_TEXT_BYTES = 64 * MB


def final_text(where: FinalText | None, stdout: str, folders: Folders) -> str | None:
    """Return the agent's answer, or None if the config says where to look and nothing is there."""
    if where is None:
        return stdout.rstrip("\r\n")
    text = _newest_file_text(where.file, folders) if where.file else stdout
    if text is not None and where.jmespath:
        text = _search_as_text(where.jmespath, text)
    if text is not None and where.regex:
        text = last_match(where.regex, text)
    return None if text is None else text.rstrip("\r\n")


def _newest_file_text(pattern: str, folders: Folders) -> str | None:
    try:
        newest = _matching_files(pattern, folders)[-1:]
        _check_size(newest, is_database=False)
        return _read_text(newest[0]) if newest else None
    except OSError:
        return None


def _search_as_text(expression: str, text: str) -> str | None:
    found = search_jmespath(expression, json_documents_in(text))
    if found in (None, []):
        return None
    return found if isinstance(found, str) else jsontext.dumps(found)


def session_nodes(store: SessionStore, folders: Folders) -> int | None:
    """Return the number of messages in the session store, or None if it is unreadable or has none."""
    try:
        files = _matching_files(store.file, folders)
        _check_size(files, is_database=bool(store.sql))
        return sum(_count_messages(store, path) for path in files) or None
    except OSError:
        return None


def _count_messages(store: SessionStore, path: Path) -> int:
    if not store.sql:
        documents = json_documents_in(_read_text(path))
        if store.filter:
            documents = search_jmespath(f"[?{store.filter}]", documents) or []
        return len(documents)
    result = _query(path, store.sql)
    if result is None:
        return 0
    if isinstance(result, int):
        return result
    return len(result) if isinstance(result, list) else 1


def file_probe_value(probe: Probe, folders: Folders) -> Json:
    """Return a file probe's value: one file's, a list where a glob finds several, or None."""
    assert probe.file is not None
    try:
        files = _matching_files(probe.file, folders)
        _check_size(files, is_database=bool(probe.sql))
        return _value_in_files(probe, files)
    except OSError:
        return UNREADABLE


def command_probe_value(probe: Probe, stdout: str) -> Json:
    """Return the value of a probe whose command printed `stdout`."""
    if not probe.jmespath:
        return stdout
    documents = json_documents_in(stdout)
    found = search_jmespath(probe.jmespath, documents[0] if len(documents) == 1 else documents)
    return None if found == [] else found


def _value_in_files(probe: Probe, files: list[Path]) -> Json:
    values = []
    for path in files:
        if probe.sql:
            values.append(_query(path, probe.sql))
        elif probe.jmespath:
            documents = json_documents_in(_read_text(path))
            is_one = len(documents) == 1 and path.suffix not in (".jsonl", ".ndjson")
            values.append(search_jmespath(probe.jmespath, documents[0] if is_one else documents))
        else:
            values.append(_read_text(path))
    values = [value for value in values if value not in (None, [])]
    if not values:
        return None
    return values[0] if len(values) == 1 else values


def _matching_files(pattern: str, folders: Folders) -> list[Path]:
    """Return the files that match, oldest first, since the names of session files are often random."""
    folder, rest = folders.locate(pattern)
    try:
        found = [path for path in folder.glob(rest) if has_no_symlinks(path) and path.is_file()]
        return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path))
    except ValueError:
        return []
    except RecursionError:
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG)) from None


def _check_size(files: list[Path], *, is_database: bool) -> None:
    """Raise if the files are too large to read, since a part of them would pass for the whole."""
    limit = MAX_DATABASE_BYTES if is_database else _MAX_TEXT_BYTES
    if sum(path.stat().st_size for path in files) > limit:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


def _read_text(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape")


def _query(path: Path, sql: str) -> Json:
    """Return a query's result: a lone value, a list for one column, or a list of rows."""
    try:
        with copy_of_database(path) as database:
            rows = database.execute(sql).fetchall()
    except sqlite3.Error:
        return None
    cells = [[cell.hex() if isinstance(cell, bytes) else cell for cell in row] for row in rows]
    values = [row[0] if len(row) == 1 else row for row in cells]
    return values[0] if len(values) == 1 and len(cells[0]) == 1 else values
