"""What a database holds, and the rows that changed between two snapshots of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.base.value_extraction import parsed_if_json
from parity.scenario.probe import UNREADABLE
from parity.trace.masking import Masker
from parity.trace.placeholders import unnumbered

# Columns and indexes are the rows of a table with this name.
SCHEMA = "(schema)"
# Whatever else is defined in the database or its server: views, functions, grants, settings.
OBJECTS = "(objects)"
SEQUENCES = "(sequences)"
# What was published or notified, by channel.
MESSAGES = "(messages)"
_MAX_ROWS = 200_000
_MAX_CHARACTERS = 64 * MB
Row: TypeAlias = dict[str, Json]


class Unreadable(Exception):
    """A database cannot be read whole, and a part must not pass for the whole."""


@dataclass(frozen=True)
class Table:
    # The columns that tell its rows apart, if it has any.
    key: list[str]
    rows: list[Row]
    # Its rows leave out the fields that they do not have, so a field that is gone is a change.
    is_sparse: bool = False


Tables: TypeAlias = dict[str, Table]


class RowReader:
    """Collects the rows of one database, and raises `Unreadable` past the limits."""

    def __init__(self) -> None:
        self.tables: Tables = {}
        self._rows = 0
        self._characters = 0

    def add(self, name: str, key: list[str], rows: Iterable[Row], *, is_sparse: bool = False) -> None:
        self.tables[name] = Table(key, [], is_sparse)
        for row in rows:
            self._rows += 1
            self._characters += len(jsontext.dumps(row))
            if self._rows > _MAX_ROWS or self._characters > _MAX_CHARACTERS:
                raise Unreadable
            self.tables[name].rows.append(row)


def sequence_rows(name: str, last: int | None, highest: Json) -> list[Row]:
    """Return a row for a sequence whose next value is not the one after the `highest` in its column.

    Any other says nothing that the table's rows do not.
    """
    unused = (last or 0) - (highest if isinstance(highest, int) else 0)
    return [{"name": name, "ahead_by": unused}] if unused else []


def changed_rows(before: Tables | None, after: Tables | None, masker: Masker) -> Json:
    """Return the masked changes by table, in an order that no race decides. None stands for unreadable."""
    if before is None or after is None:
        return UNREADABLE
    changes = {}
    for name in sorted(before.keys() | after.keys()):
        found = _table_changes(before.get(name, Table([], [])), after.get(name, Table([], [])))
        if found:
            masked = masker.value(found, "databases")
            changes[name] = sorted(masked, key=lambda change: unnumbered(jsontext.canonical(change)))
            if name in after and after[name].is_sparse:
                # A field that only one side's row has must not move that row.
                changes[name].sort(key=_change_and_name)
    return changes


def _change_and_name(change: Json) -> tuple[str, str]:
    name = (change.get("key") or change["row"]).get("name")
    return str(change["change"]), unnumbered(str(name))


def _table_changes(before: Table, after: Table) -> list[Json]:
    """Return the inserts, updates and deletes. A removed and an added row with one key are an update."""
    removed = _only_in(before.rows, after.rows)
    added = _only_in(after.rows, before.rows)
    key_columns = after.key if before.key == after.key else []

    def key_of(row: Row) -> Row:
        return {column: row.get(column) for column in key_columns}

    key_counts = Counter(jsontext.canonical(key_of(row)) for row in removed)
    unpaired: dict[str | int, Row] = {}
    for row in removed:
        key = jsontext.canonical(key_of(row))
        # A row cannot be paired if there is no key, or one that is not unique, as null is in SQLite.
        can_be_paired = key_columns and key_counts[key] == 1
        unpaired[key if can_be_paired else id(row)] = row
    changes: list[Json] = []
    for row in added:
        old = unpaired.pop(jsontext.canonical(key_of(row)), None)
        if old is None:
            changes.append({"change": "inserted", "row": _with_json_parsed(row)})
            continue
        if after.is_sparse:
            row = dict.fromkeys(old) | row
        altered = {
            column: value
            for column, value in row.items()
            if jsontext.canonical(value) != jsontext.canonical(old.get(column))
        }
        if altered:
            changes.append({"change": "updated", "key": key_of(row), "row": _with_json_parsed(altered)})
    changes += [
        {"change": "deleted", "key": key_of(row) or _with_json_parsed(row)} for row in unpaired.values()
    ]
    return changes


def _only_in(rows: list[Row], others: list[Row]) -> list[Row]:
    """Return the rows that are not among `others`, counting duplicates."""
    unmatched = Counter(map(jsontext.canonical, others))
    only = []
    for row in rows:
        text = jsontext.canonical(row)
        if unmatched[text]:
            unmatched[text] -= 1
        else:
            only.append(row)
    return only


def _with_json_parsed(value: Json) -> Json:
    """Return the value with each string that holds JSON parsed."""
    if isinstance(value, dict):
        return {key: _with_json_parsed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_json_parsed(item) for item in value]
    return parsed_if_json(value) if isinstance(value, str) else value
