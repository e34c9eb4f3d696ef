"""What a database holds, and the rows that changed between two looks at it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.base.storage import MB
from parity.scenario.probe import UNREADABLE
from parity.trace.masking import Masker
from parity.trace.placeholders import unnumbered

# Columns and indexes are the rows of a table with this name.
SCHEMA = "(schema)"
_MAX_ROWS = 200_000
_MAX_CHARACTERS = 64 * MB
Row: TypeAlias = dict[str, Json]


class Unreadable(Exception):
    """A part must not pass for the whole."""


@dataclass(frozen=True)
class Table:
    # The columns that tell its rows apart, if it has any.
    key: list[str]
    rows: list[Row]


Tables: TypeAlias = dict[str, Table]


class RowReader:
    """Takes the rows of one database, within the limits."""

    def __init__(self) -> None:
        self.tables: Tables = {}
        self._rows = self._characters = 0

    def add(self, name: str, key: list[str], rows: Iterable[Row]) -> None:
        self.tables[name] = Table(key, [])
        for row in rows:
            self._rows, self._characters = self._rows + 1, self._characters + len(jsontext.dumps(row))
            if self._rows > _MAX_ROWS or self._characters > _MAX_CHARACTERS:
                raise Unreadable
            self.tables[name].rows.append(row)


def changed_rows(before: Tables | None, after: Tables | None, masker: Masker) -> Json:
    """By table, masked, and in an order that neither chance nor a race decides. None is unreadable."""
    if before is None or after is None:
        return UNREADABLE
    changes = {}
    for name in sorted(before.keys() | after.keys()):
        if found := _changes(before.get(name, Table([], [])), after.get(name, Table([], []))):
            masked = masker.value(found, "databases")
            changes[name] = sorted(masked, key=lambda change: unnumbered(jsontext.canonical(change)))
    return changes


def _changes(before: Table, after: Table) -> list[Json]:
    gone, new = _only_in(before.rows, after.rows), _only_in(after.rows, before.rows)
    columns = after.key if before.key == after.key else []

    def key_of(row: Row) -> Row:
        return {column: row.get(column) for column in columns}

    # By identity where there is no key, or one that is not unique, as null is in SQLite.
    counts = Counter(jsontext.canonical(key_of(row)) for row in gone)
    earlier = {
        key if columns and counts[key := jsontext.canonical(key_of(row))] == 1 else id(row): row
        for row in gone
    }
    changes: list[Json] = []
    for row in new:
        if (old := earlier.pop(jsontext.canonical(key_of(row)), None)) is None:
            changes.append({"change": "inserted", "row": _parsed(row)})
            continue
        altered = {c: v for c, v in row.items() if jsontext.canonical(v) != jsontext.canonical(old.get(c))}
        if altered:
            changes.append({"change": "updated", "key": key_of(row), "row": _parsed(altered)})
    return changes + [{"change": "deleted", "key": key_of(row) or _parsed(row)} for row in earlier.values()]


def _only_in(rows: list[Row], others: list[Row]) -> list[Row]:
    spare, only = Counter(map(jsontext.canonical, others)), []
    for row in rows:
        spare[text := jsontext.canonical(row)] -= 1
        only += [row] if spare[text] < 0 else []
    return only


def _parsed(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _parsed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_parsed(item) for item in value]
    return parsed_if_json(value) if isinstance(value, str) else value
