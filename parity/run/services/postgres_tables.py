"""Reading a PostgreSQL database as tables: its rows, its schema, its other objects and its sequences."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import psycopg
from psycopg.rows import dict_row
from psycopg.sql import SQL, Composable, Identifier

from parity.base import jsontext
from parity.run.services.database_rows import OBJECTS, SCHEMA, SEQUENCES, Row, RowReader, sequence_rows
from parity.run.services.postgres_catalog import objects_in

_NOT_SYSTEM = "not in ('pg_catalog', 'information_schema')"
_SHORT_NAME = "regexp_replace(%s || '.' || %s, '^public\\.', '')"
_TABLES = f"""
select n.nspname, c.relname, {_SHORT_NAME % ("n.nspname", "c.relname")}, c.relkind = 'm', array(
    select a.attname::text
    from pg_index i join pg_attribute a on a.attrelid = c.oid and a.attnum = any(i.indkey)
    where i.indrelid = c.oid and i.indisprimary order by a.attnum)
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'm') and c.relispopulated and not c.relispartition and c.relpersistence != 't'
    and n.nspname {_NOT_SYSTEM}
"""
_SCHEMA = (
    f"""select {_SHORT_NAME % ("table_schema", "table_name")} || '.' || column_name as name,
    udt_name::text as type, is_nullable = 'NO' as required, column_default::text as default
    from information_schema.columns where table_schema {_NOT_SYSTEM}""",
    f"""select regexp_replace(indexdef, 'INDEX \\S+ ON', 'INDEX ON') as name
    from pg_indexes where schemaname {_NOT_SYSTEM}""",
    """select conrelid::regclass || ' ' || pg_get_constraintdef(oid) as name
    from pg_constraint where contype in ('c', 'f') and conrelid != 0""",
)
_GUARDED_TABLES = (
    "select oid::regclass::text from pg_class where relforcerowsecurity and row_security_active(oid)"
)
# Each sequence, and the column that it fills, if there is one.
_SEQUENCES = """
select s.oid::regclass::text, d.refobjid::regclass::text, a.attname
from pg_class s
    left join pg_depend d on d.objid = s.oid and d.refobjsubid > 0 and d.deptype in ('a', 'i')
    left join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
        and a.atttypid in ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
where s.relkind = 'S' and s.relpersistence != 't'
"""


def read_database(connection: psycopg.Connection[Any], reader: RowReader) -> None:
    objects = objects_in(connection)
    # Policies that bind even the owner are lifted within this transaction, which is never committed.
    for (table,) in connection.execute(_GUARDED_TABLES).fetchall():
        connection.execute(SQL("alter table {} no force row level security").format(SQL(table)))
    cursor = connection.cursor(row_factory=dict_row)
    schema = chain.from_iterable(cursor.execute(query.encode()) for query in _SCHEMA)
    reader.add(SCHEMA, ["name"], _with_column_details(list(schema), objects), is_sparse=True)
    reader.add(
        OBJECTS, ["name"], ({"name": name} | fields for name, fields in objects.items()), is_sparse=True
    )
    reader.add(SEQUENCES, ["name"], _sequences(connection))
    for namespace, table, name, is_view, key in connection.execute(_TABLES.encode()).fetchall():
        query = SQL("select to_jsonb(t.*)::text from {} t").format(Identifier(namespace, table))
        with connection.cursor("rows") as rows:
            rows.execute(query)
            reader.add(f"(view {name})" if is_view else name, key, (jsontext.loads(text) for (text,) in rows))
    connection.rollback()


def _with_column_details(schema: list[Row], objects: dict[str, Row]) -> list[Row]:
    """Move what `objects` says of each column into its row of the schema, so that a column is one row."""
    columns = {name.replace('"', ""): name for name in objects if name.startswith("column ")}
    for row in schema:
        name = columns.get(f"column {row['name']}")
        details = objects.pop(name, {}) if name else {}
        if details.pop("is plain", False):
            # `type` says as much.
            del details["declared"]
        row |= details
    for details in objects.values():
        details.pop("is plain", None)
    return schema


def _sequences(connection: psycopg.Connection[Any]) -> Iterator[Row]:
    for sequence, table, column in connection.execute(_SEQUENCES).fetchall():
        # The server has quoted the names of the sequence and the table.
        highest: Composable = SQL("null")
        if column:
            highest = SQL("(select max({}) from {})").format(Identifier(column), SQL(table))
        query = SQL("select last_value - (not is_called)::int, {} from {}").format(highest, SQL(sequence))
        [(last, value)] = connection.execute(query)
        yield from sequence_rows(f"{table}.{column}" if column else sequence, last, value)
