"""SQLite: a file that is made for the run, or one that the agent keeps in its workspace."""

import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from parity.base.storage import MB
from parity.run.folders import has_no_symlinks, throwaway_folders
from parity.run.services.base import RunResources, Service
from parity.run.services.database_rows import (
    OBJECTS,
    SCHEMA,
    SEQUENCES,
    Row,
    RowReader,
    Tables,
    Unreadable,
    sequence_rows,
)
from parity.run.services.sqlite_definitions import index_rows, table_rows
from parity.scenario.services import Routes

MAX_DATABASE_BYTES = 1024 * MB
# A query that runs longer than this many SQLite instructions is taken to be endless.
_MAX_SQL_STEPS = 200_000_000
MAGIC = b"SQLite format 3\0"
_COLUMNS = """
select t.name || '.' || c.name as name, upper(c.type) as type, c."notnull" as required, c.pk as in_key,
       c.dflt_value as "default"
from sqlite_master t, pragma_table_xinfo(t.name) c
where t.type = 'table' and t.name not like 'sqlite\\_%' escape '\\' and t.rootpage > 0
"""
_INDEXES = """
select t.name || ' (' || (select group_concat(coalesce(name, 'an expression'), ', ')
       from pragma_index_info(i.name)) || ')' as name, iif(i."unique", 'unique index', 'index') as type
from sqlite_master t, pragma_index_list(t.name) i where t.type = 'table' and i.origin != 'pk'
"""
_FOREIGN_KEYS = """
select t.name || '.' || f."from" || ' references ' || f."table" as name, f.on_delete
from sqlite_master t, pragma_foreign_key_list(t.name) f where t.type = 'table'
"""
# A table with no root page is a virtual one.
_VIEWS_AND_TRIGGERS = """
select name, type, sql from sqlite_master where type in ('view', 'trigger') or rootpage = 0
"""
_TABLE_NAMES = "select name from sqlite_master where type = 'table' and rootpage > 0"
_KEY_COLUMNS = "select name from pragma_table_info(?) where pk order by pk"
_VERSION = "select 'user_version' as name, user_version as value from pragma_user_version where user_version"
_DEFINITIONS = """
select type, tbl_name, sql from sqlite_master
where sql is not null and rootpage > 0 and name not like 'sqlite\\_%' escape '\\'
"""
# What `_FOREIGN_KEYS` leaves open: the column that a key leads to, unless that is the primary key.
_KEY_TARGETS = """
select 'column ' || t.name || '.' || f."from" || ' references ' || f."table" || '.' || lower(f."to") as name
from sqlite_master t, pragma_foreign_key_list(t.name) f where t.type = 'table' and f."to" is not null
    and lower(f."to") not in (select lower(name) from pragma_table_info(f."table") where pk = f.seq + 1)
"""
_APPLICATION = """
select 'application_id' as name, application_id as value from pragma_application_id where application_id
"""


class Sqlite(Service):
    async def open(self, resources: RunResources, script: str | Routes | None) -> dict[str, str]:
        self._path = resources.folders.services / f"{self.name}.sqlite"
        self._path.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self._path)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.execute("pragma synchronous = off")
            for source, text in (
                (self.config.setup, self.config.read_file(self.root)),
                ("the scenario's seed", script),
            ):
                try:
                    database.executescript(str(text or ""))
                except (sqlite3.Error, ValueError) as error:
                    raise self.error(f"{source}: {error}. Fix that SQL") from None
        return {"": str(self._path)}

    def tables(self) -> Tables:
        return tables_in(self._path) if self._path.exists() else {}


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def tables_in(path: Path) -> Tables:
    """Return what was committed to the file. A virtual table is read through the tables that store it."""
    reader = RowReader()
    try:
        if not (has_no_symlinks(path) and path.is_file()):
            raise Unreadable
        with copy_of_database(path) as database:
            queries = (_COLUMNS, _INDEXES, _FOREIGN_KEYS, _VIEWS_AND_TRIGGERS, _VERSION)
            schema_rows = chain.from_iterable(_query_rows(database, query) for query in queries)
            reader.add(SCHEMA, ["name"], schema_rows)
            reader.add(OBJECTS, ["name"], _object_rows(database))
            for (name,) in database.execute(_TABLE_NAMES).fetchall():
                if name == "sqlite_sequence":
                    reader.add(SEQUENCES, ["name"], _sequence_rows(database))
                if name.startswith("sqlite_"):
                    continue
                key = [column for (column,) in database.execute(_KEY_COLUMNS, [name])]
                reader.add(name, key, _query_rows(database, f"select * from {_quoted(name)}"))
    except (sqlite3.Error, OSError, ValueError):
        raise Unreadable from None
    return reader.tables


def _object_rows(database: sqlite3.Connection) -> Iterator[Row]:
    for kind, table, sql in database.execute(_DEFINITIONS).fetchall():
        yield from table_rows(table, sql) if kind == "table" else index_rows(table, sql)
    yield from _query_rows(database, _KEY_TARGETS)
    yield from _query_rows(database, _APPLICATION)


def _sequence_rows(database: sqlite3.Connection) -> Iterator[Row]:
    query = f"select name, cast(seq as integer) from sqlite_sequence where name in ({_TABLE_NAMES})"
    for table, last in database.execute(query).fetchall():
        [highest] = database.execute(f"select max(rowid) from {_quoted(table)}").fetchone()
        # Unlike PostgreSQL, SQLite never gives a value that is below the highest.
        yield from sequence_rows(table, max(last or 0, highest or 0), highest)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _query_rows(database: sqlite3.Connection, query: str) -> Iterator[Row]:
    cursor = database.execute(query)
    for row in cursor:
        cells = zip(cursor.description, row, strict=True)
        yield {column[0]: f"x'{cell.hex()}'" if isinstance(cell, bytes) else cell for column, cell in cells}


@contextmanager
def copy_of_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a copy of a database. Reading the original writes beside it, and the workspace is evidence."""
    with throwaway_folders() as scratch:
        parts = [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-journal")]
        parts = [part for part in parts if has_no_symlinks(part) and part.is_file()]
        if sum(part.stat().st_size for part in parts) > MAX_DATABASE_BYTES:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        for part in parts:
            shutil.copyfile(part, scratch.temp / part.name)
        with closing(sqlite3.connect(scratch.temp / path.name)) as database:
            database.set_progress_handler(lambda: True, _MAX_SQL_STEPS)
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
            yield database
