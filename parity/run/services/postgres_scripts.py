"""Running a file of SQL as people keep it, which may be the output of `pg_dump`."""

import re
from collections.abc import Callable
from typing import Any

import psycopg

_IS_DUMP = re.compile(r"(?m)^-- PostgreSQL database (cluster )?dump$")
# The command, and then its rows up to the line that ends them.
_COPY = re.compile(r"(?ims)^(COPY [^\n]* FROM stdin[^\n;]*);\r?\n(.*?)^\\\.\r?$")
# The agent's role owns all, and only psql knows `\restrict`. An older server lacks `transaction_timeout`.
_OF_THE_SOURCE_SERVER = re.compile(
    r"(?m)^(\\(un)?restrict \w+|ALTER .* OWNER TO .*;|SET transaction_timeout = 0;)$"
)
# A new database has this schema, unless the dump has dropped it.
_MAKES_PUBLIC = re.compile(r"(?m)^CREATE SCHEMA(?= public;$)")
_OTHER_DATABASE = re.compile(r"(?m)^\\connect ")
_LACKING_ROLE = re.compile(r'role "(.*)" does not exist')


def run_script(
    connection: psycopg.Connection[Any], script: str, add_role: Callable[[str], None] | None
) -> None:
    """Run the script. With `add_role`, each role that it names is made if the server lacks it."""
    parts = _COPY.split(script)
    statements = parts[::3]
    if _IS_DUMP.search(script):
        if any(map(_OTHER_DATABASE.search, statements)):
            raise psycopg.Error("it makes a database of its own. Dump one database, without --create")
        statements = [_OF_THE_SOURCE_SERVER.sub("", each) for each in statements]
        statements = [_MAKES_PUBLIC.sub("CREATE SCHEMA IF NOT EXISTS", each) for each in statements]
    for index, sql in enumerate(statements):
        _execute(connection, sql, add_role)
        if index < len(statements) - 1:
            command, rows = parts[3 * index + 1 : 3 * index + 3]
            with connection.cursor().copy(command.encode()) as copy:
                copy.write(rows.encode())


def _execute(connection: psycopg.Connection[Any], sql: str, add_role: Callable[[str], None] | None) -> None:
    """Statements that are sent together are one transaction, so they can all be tried again."""
    added = set()
    while True:
        try:
            connection.execute(sql.encode())
        except psycopg.errors.UndefinedObject as error:
            lacking = _LACKING_ROLE.fullmatch(error.diag.message_primary or "")
            if not (add_role and lacking) or lacking[1] in added:
                raise
            connection.rollback()
            add_role(lacking[1])
            added.add(lacking[1])
        else:
            return
