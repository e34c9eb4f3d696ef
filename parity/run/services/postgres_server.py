"""The PostgreSQL server, ours or the user's. Its driver is an extra, so this is imported late."""

import atexit
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Identifier

from parity.run.services.database_rows import MESSAGES, RowReader, Tables, Unreadable
from parity.run.services.network import spare_port
from parity.run.services.postgres_notifications import ChannelGuesses, Listener
from parity.run.services.postgres_scripts import run_script
from parity.run.services.postgres_tables import read_database
from parity.run.services.server_process import log_of, run_setup_program, running_server, server_folders

# While a database of ours is in use, its maker holds the advisory lock with the number in its name.
_OUR_DATABASE = re.compile(r"parity([0-9a-f]{12})_(\d{1,3})")
_HELD_LOCKS = "select (classid::bigint << 32) | objid::bigint from pg_locks where locktype = 'advisory'"
# Nothing here outlives the suite. With mmap, no shared memory is left if the server is killed.
_SETTINGS = {
    "fsync": "off",
    "full_page_writes": "off",
    "autovacuum": "off",
    "max_connections": 500,
    "dynamic_shared_memory_type": "mmap",
    "listen_addresses": "127.0.0.1",
    "timezone": "UTC",
    "unix_socket_directories": "",
    "trace_notify": "on",
    "log_min_messages": "debug1",
    "log_line_prefix": "%d ",
}
# A superuser could run programs outside the sandbox, so the agent is none. A setup needs one for extensions.
_AGENT_ROLE = "parity"
_SETUP_ROLE = "parity_setup"
# With `trace_notify`, the log has this line for each notification.
_LOGGED_CHANNEL = r"(?m)^{} DEBUG:  Async_Notify\((.*)\)$"


class PostgresError(Exception):
    """The server refused something. The message is for the user."""


class SetupFile(NamedTuple):
    name: str
    sql: str


class PostgresServer:
    def __init__(self, admin: str, *, is_ours: bool) -> None:
        self._admin = make_conninfo(admin, connect_timeout=10)
        self._is_ours = is_ours
        self._agent = (
            make_conninfo(self._admin, user=_AGENT_ROLE, password=_AGENT_ROLE) if is_ours else self._admin
        )
        self._connection = psycopg.connect(self._admin, autocommit=True)
        self._templates: dict[str, str] = {}
        self._created: set[str] = set()
        self._listeners: dict[str, Listener] = {}
        # Only of our own server: its log, and where the lines of each database start there.
        self._log: Path | None = None
        self._log_starts: dict[str, int] = {}
        self._lock = threading.Lock()
        info = self._connection.info
        host = info.host
        if host.startswith("/"):
            host = f"{host}/.s.PGSQL.{info.port}"
        self.address = host, info.port
        login = (_AGENT_ROLE, _AGENT_ROLE) if is_ours else (info.user, info.password)
        self.login = ":".join(quote(each, safe="") for each in login if each)
        if is_ours:
            [(log,)] = self._connection.execute("show parity.log")
            self._log = Path(log)
            self._connection.execute(f"create role {_AGENT_ROLE} login password '{_AGENT_ROLE}'")
            self._connection.execute(f"create role {_SETUP_ROLE} superuser")
        self._drop_abandoned()

    def create(self, name: str, setup: SetupFile, seed: str) -> None:
        """Create a run's database from the template for `setup`, and run the scenario's seed in it."""
        with self._lock, _reporting_errors(setup.name or "the server"):
            if setup.sql not in self._templates:
                self._templates[setup.sql] = self._create_template(setup.sql)
            self._copy_database(self._templates[setup.sql], name)
        if self._log:
            self._log_starts[name] = self._log.stat().st_size
        if seed:
            with (
                _reporting_errors("the scenario's seed"),
                psycopg.connect(self._agent, dbname=name) as connection,
            ):
                run_script(connection, seed, None)

    def drop(self, name: str) -> None:
        if name in self._listeners:
            self._listeners.pop(name).connection.close()
        if name in self._created:
            self._created.discard(name)
            with suppress(psycopg.Error):
                self._connection.execute(SQL("drop database if exists {} (force)").format(Identifier(name)))
                self._connection.execute("select pg_advisory_unlock(%s)", [_lock_number(name)])

    def close(self) -> None:
        # Our own server goes with all its data.
        if not self._is_ours:
            for name in list(self._created):
                self.drop(name)
        self._connection.close()

    def tables(self, name: str, guesses: ChannelGuesses) -> Tables:
        """Return what a database holds. The second call also gives what was notified since the first."""
        reader = RowReader()
        # This connects as the agent, since reading a table may run code that the agent put there.
        options = "-c timezone=UTC -c statement_timeout=60s -c row_security=off -c jit=off"
        try:
            with psycopg.connect(self._agent, dbname=name, options=options) as connection:
                read_database(connection, reader)
                if not self._log:
                    guesses.note_stored_code(connection)
            if name in self._listeners:
                channels = self._logged_channels(name) | guesses.words
                reader.add(MESSAGES, [], self._listeners[name].rows(channels))
            else:
                self._listeners[name] = Listener(psycopg.connect(self._agent, dbname=name, autocommit=True))
        except (psycopg.Error, ValueError):
            raise Unreadable from None
        return reader.tables

    def _logged_channels(self, name: str) -> set[str]:
        if not self._log:
            return set()
        with self._log.open("rb") as file:
            file.seek(self._log_starts[name])
            return set(re.findall(_LOGGED_CHANNEL.format(name), file.read().decode(errors="ignore")))

    def _create_template(self, setup: str) -> str:
        name = f"parity{secrets.token_hex(6)}_0"
        self._copy_database("template0", name)
        if setup.strip():
            with psycopg.connect(self._admin, dbname=name, autocommit=True) as connection:
                if self._is_ours:
                    connection.execute(f"set role {_SETUP_ROLE}")
                # A role belongs to the whole server, so none is added to the user's.
                run_script(connection, setup, self._add_role if self._is_ours else None)
                if self._is_ours:
                    connection.execute(f"reassign owned by {_SETUP_ROLE} to {_AGENT_ROLE}")
        return name

    def _add_role(self, name: str) -> None:
        """The agent becomes a member, so that the grants and policies for the role apply to it."""
        self._connection.execute(SQL(f"create role {{}} role {_AGENT_ROLE}").format(Identifier(name)))

    def _copy_database(self, template: str, name: str) -> None:
        self._connection.execute("select pg_advisory_lock(%s)", [_lock_number(name)])
        owner = f" owner {_AGENT_ROLE}" if self._is_ours else ""
        statement = SQL("create database {} template {}" + owner).format(
            Identifier(name), Identifier(template)
        )
        self._connection.execute(statement)
        self._created.add(name)

    def _drop_abandoned(self) -> None:
        """Drop the databases that a killed `parity` left.

        The locks are read after the names, since a lock is taken before its database is made.
        """
        names = [name for (name,) in self._connection.execute("select datname from pg_database")]
        held = {number for (number,) in self._connection.execute(_HELD_LOCKS)}
        for name in filter(_OUR_DATABASE.fullmatch, names):
            if _lock_number(name) not in held:
                with suppress(psycopg.Error):
                    self._connection.execute(SQL("drop database {} (force)").format(Identifier(name)))


_servers: dict[str | None, PostgresServer] = {}
_starting = threading.Lock()


def server_for(url: str | None, programs: Path | None) -> PostgresServer:
    """Return the server that all runs of this process share: the one at `url`, or else our own."""
    with _starting, ExitStack() as stack, _reporting_errors("the server"):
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
        password = secrets.token_hex(16)
        password_file = folders.workspace / "password"
        data = str(folders.workspace / "data")
        password_file.write_text(password)
        password_file.chmod(0o644)
        options = [
            "--username=postgres",
            f"--pwfile={password_file}",
            "--auth=md5",
            "--encoding=UTF8",
            "--no-sync",
        ]
        run_setup_program([str(programs / "initdb"), "--no-locale", *options, data], folders)
        admin = make_conninfo(
            host="127.0.0.1", port=port, user="postgres", password=password, dbname="postgres"
        )

        def is_ready() -> bool:
            with suppress(psycopg.Error), psycopg.connect(admin, connect_timeout=10):
                return True
            return False

        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        settings.append(f"--parity.log={log_of(folders)}")
        argv = [str(programs / "postgres"), "-D", data, f"--port={port}", *settings]
        with running_server(argv, folders, is_ready):
            yield admin


@contextmanager
def _reporting_errors(source: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise PostgresError(f"{source}: {' '.join(str(error).split())}") from None


def _lock_number(name: str) -> int:
    found = _OUR_DATABASE.fullmatch(name)
    assert found
    return int(found[1], 16) * 1000 + int(found[2])
