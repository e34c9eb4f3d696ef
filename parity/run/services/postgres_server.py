"""The PostgreSQL server, ours or the user's. Its driver is an extra, so this is imported late."""

import atexit
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row
from psycopg.sql import SQL, Identifier

from parity.base import jsontext
from parity.run.services.keeper import kept, prepare, server_folders
from parity.run.services.network import spare_port
from parity.run.services.rows import SCHEMA, RowReader, Tables, Unreadable

# While a database of ours is in use, its maker holds the advisory lock with the number in its name.
_OURS = re.compile(r"parity([0-9a-f]{12})_(\d{1,3})")
_HELD = "select (classid::bigint << 32) | objid::bigint from pg_locks where locktype = 'advisory'"
# Nothing here outlives the suite. With mmap, no shared memory is left if the server is killed.
_SETTINGS = {"fsync": "off", "full_page_writes": "off", "autovacuum": "off", "max_connections": 500}
_SETTINGS |= {"dynamic_shared_memory_type": "mmap", "listen_addresses": "127.0.0.1", "timezone": "UTC"}
_SETTINGS |= {"unix_socket_directories": ""}
# A superuser could run programs outside the sandbox, so the agent is none. A setup needs one for extensions.
_AGENT, _MAKER = "parity", "parity_setup"
_USERS_OWN = "not in ('pg_catalog', 'information_schema')"
_NAME = "regexp_replace(%s || '.' || %s, '^public\\.', '')"
_TABLES = f"""
select n.nspname, c.relname, {_NAME % ("n.nspname", "c.relname")}, array(
    select a.attname::text
    from pg_index i join pg_attribute a on a.attrelid = c.oid and a.attnum = any(i.indkey)
    where i.indrelid = c.oid and i.indisprimary order by a.attnum)
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p') and not c.relispartition and c.relpersistence != 't' and n.nspname {_USERS_OWN}
"""
_SCHEMA = (
    f"""select {_NAME % ("table_schema", "table_name")} || '.' || column_name as name, udt_name::text as type,
    is_nullable = 'NO' as required, column_default::text as default
    from information_schema.columns where table_schema {_USERS_OWN}""",
    f"""select regexp_replace(indexdef, 'INDEX \\S+ ON', 'INDEX ON') as name
    from pg_indexes where schemaname {_USERS_OWN}""",
    """select conrelid::regclass || ' ' || pg_get_constraintdef(oid) as name
    from pg_constraint where contype in ('c', 'f') and conrelid != 0""",
)


class PostgresError(Exception):
    """The text is for the user."""


class PostgresServer:
    def __init__(self, admin: str, *, is_ours: bool) -> None:
        self._admin = make_conninfo(admin, connect_timeout=10)
        self._is_ours = is_ours
        self._agent = make_conninfo(self._admin, user=_AGENT, password=_AGENT) if is_ours else self._admin
        self._connection = psycopg.connect(self._admin, autocommit=True)
        self._templates: dict[str, str] = {}
        self._made: set[str] = set()
        self._lock = threading.Lock()
        info = self._connection.info
        is_socket = info.host.startswith("/")
        self.address = f"{info.host}/.s.PGSQL.{info.port}" if is_socket else info.host, info.port
        login = (_AGENT, _AGENT) if is_ours else (info.user, info.password)
        self.login = ":".join(quote(each, safe="") for each in login if each)
        if is_ours:
            self._connection.execute(f"create role {_AGENT} login password '{_AGENT}'")
            self._connection.execute(f"create role {_MAKER} superuser")
        self._drop_abandoned()

    def create(self, name: str, setup: tuple[str, str], seed: str) -> None:
        """`setup` is a file's name and text."""
        with self._lock, _explained(setup[0] or "the server"):
            if setup[1] not in self._templates:
                self._templates[setup[1]] = self._template(setup[1])
            self._copy(self._templates[setup[1]], name)
        if seed:
            with _explained("the scenario's seed"), psycopg.connect(self._agent, dbname=name) as connection:
                connection.execute(seed.encode())

    def drop(self, name: str) -> None:
        if name in self._made:
            self._made.discard(name)
            with suppress(psycopg.Error):
                self._connection.execute(SQL("drop database if exists {} (force)").format(Identifier(name)))
                self._connection.execute("select pg_advisory_unlock(%s)", [_lock_number(name)])

    def close(self) -> None:
        for name in [] if self._is_ours else [*self._made]:
            self.drop(name)
        self._connection.close()

    def tables(self, name: str) -> Tables:
        reader = RowReader()
        # As the agent, since reading a table may run code that the agent put there.
        options = "-c timezone=UTC -c statement_timeout=60s -c row_security=off"
        try:
            with psycopg.connect(self._agent, dbname=name, options=options) as connection:
                by_column = connection.cursor(row_factory=dict_row)
                reader.add(
                    SCHEMA, ["name"], (row for each in _SCHEMA for row in by_column.execute(each.encode()))
                )
                for schema, table, shown, key in connection.execute(_TABLES.encode()).fetchall():
                    with connection.cursor("rows") as rows:
                        rows.execute(
                            SQL("select to_jsonb(t.*)::text from {} t").format(Identifier(schema, table))
                        )
                        reader.add(shown, key, (jsontext.loads(text) for (text,) in rows))
        except (psycopg.Error, ValueError):
            raise Unreadable from None
        return reader.tables

    def _template(self, setup: str) -> str:
        self._copy("template0", name := f"parity{secrets.token_hex(6)}_0")
        if setup.strip():
            with psycopg.connect(self._admin, dbname=name, autocommit=True) as connection:
                if self._is_ours:
                    connection.execute(f"set role {_MAKER}")
                connection.execute(setup.encode())
                if self._is_ours:
                    connection.execute(f"reassign owned by {_MAKER} to {_AGENT}")
        return name

    def _copy(self, template: str, name: str) -> None:
        self._connection.execute("select pg_advisory_lock(%s)", [_lock_number(name)])
        owner = f" owner {_AGENT}" if self._is_ours else ""
        statement = SQL("create database {} template {}" + owner).format(
            Identifier(name), Identifier(template)
        )
        self._connection.execute(statement)
        self._made.add(name)

    def _drop_abandoned(self) -> None:
        """Those of a `parity` that was killed. The locks are read last, since each is taken first."""
        names = [name for (name,) in self._connection.execute("select datname from pg_database")]
        held = {number for (number,) in self._connection.execute(_HELD)}
        for name in filter(_OURS.fullmatch, names):
            if _lock_number(name) not in held:
                with suppress(psycopg.Error):
                    self._connection.execute(SQL("drop database {} (force)").format(Identifier(name)))


_servers: dict[str | None, PostgresServer] = {}
_starting = threading.Lock()


def server_for(url: str | None, programs: Path | None) -> PostgresServer:
    """One for all the runs of this process."""
    with _starting, ExitStack() as stack, _explained("the server"):
        if url not in _servers:
            if not (url or programs):
                raise PostgresError("PostgreSQL is not installed here")
            admin = url or stack.enter_context(_own_server(programs or Path()))
            _servers[url] = PostgresServer(admin, is_ours=url is None)
            stack.callback(_servers[url].close)
            atexit.register(stack.pop_all().close)
        return _servers[url]


@contextmanager
def _own_server(programs: Path) -> Iterator[str]:
    with server_folders() as folders, spare_port() as port:
        secret, data = folders.workspace / "password", str(folders.workspace / "data")
        secret.write_text(password := secrets.token_hex(16))
        secret.chmod(0o644)
        options = ["--username=postgres", f"--pwfile={secret}", "--auth=md5", "--encoding=UTF8", "--no-sync"]
        prepare([str(programs / "initdb"), "--no-locale", *options, data], folders)
        admin = make_conninfo(
            host="127.0.0.1", port=port, user="postgres", password=password, dbname="postgres"
        )

        def is_ready() -> bool:
            with suppress(psycopg.Error), psycopg.connect(admin, connect_timeout=10):
                return True
            return False

        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        with kept([str(programs / "postgres"), "-D", data, f"--port={port}", *settings], folders, is_ready):
            yield admin


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise PostgresError(f"{source}: {' '.join(str(error).split())}") from None


def _lock_number(name: str) -> int:
    found = _OURS.fullmatch(name)
    assert found
    return int(found[1], 16) * 1000 + int(found[2])
