"""Redis: a server for each run, or an empty numbered database of the user's server."""

import re
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from parity.base.event_loops import in_thread
from parity.run.services.base import RunResources, Service
from parity.run.services.database_rows import MESSAGES, OBJECTS, RowReader, Tables, Unreadable
from parity.run.services.network import spare_port
from parity.run.services.redis_commands import CommandLog, Monitor
from parity.run.services.redis_isolation import OWNER_KEY, RedisIsolation
from parity.run.services.redis_keys import KeyReader, server_rows
from parity.run.services.relay import join, relay_to
from parity.run.services.server_process import configured_url, running_server, server_folders
from parity.scenario.services import Routes

_CLAIM = "if redis.call('dbsize') == 0 then return redis.call('set', KEYS[1], ARGV[1]) end"
_RECLAIM = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('flushdb') end"
# With these an agent could reach past its sandbox.
_DISABLED_COMMANDS = ("REPLICAOF", "SLAVEOF", "MIGRATE", "MODULE")
# A monitor that falls this far behind is dropped, and the database then counts as unreadable.
_BUFFER_LIMIT = ["--client-output-buffer-limit", "normal", "512mb", "0", "0"]


class Redis(Service):
    extra = "redis", "redis"
    # Only on the user's server.
    _isolation: RedisIsolation | None = None

    def why_absent(self) -> str | None:
        if configured_url(self.config.url) or shutil.which("redis-server"):
            return None
        return "Redis is not installed (apt install redis-server, brew install redis)"

    async def open(self, resources: RunResources, script: str | Routes | None) -> dict[str, str]:
        stack = ExitStack()
        resources.stack.push_async_callback(in_thread, stack.close)
        url = urlsplit(await in_thread(self._start, stack, resources.folders.run.name, str(script or "")))
        connector = self._isolation.join if self._isolation else join
        relay = relay_to(url.hostname or "localhost", url.port or 6379, connector)
        port = resources.network.serve_on(relay, serves_commands=True)
        login = url.netloc[: url.netloc.rfind("@") + 1]
        return {"": f"redis://{login}127.0.0.1:{port}/0", ".port": str(port)}

    def tables(self) -> Tables:
        from redis import RedisError

        self._check_isolation("the agent")
        reader = RowReader()
        try:
            if self._isolation:
                rows = map(self._isolation.with_database, self._keys.rows(0))
                reader.add("keys", ["name"], rows, is_sparse=True)
                reader.add(OBJECTS, ["name"], self._log.scripts_left())
            else:
                self._read_own_server(reader)
        except RedisError:
            raise Unreadable from None
        self._keys.note_start()
        return reader.tables

    def _read_own_server(self, reader: RowReader) -> None:
        mark = secrets.token_hex()
        self._client.echo(mark)
        self._monitor.read_until(mark)
        numbers = {
            int(each) for each in re.findall(r"db(\d+):", self._client.execute_command("INFO", "keyspace"))
        }
        numbers |= {number for number, _, _ in self._log.expired_strings()}
        for number in sorted({0, *numbers}):
            self._client.execute_command("SELECT", number)
            table = f"(database {number})" if number else "keys"
            reader.add(table, ["name"], self._keys.rows(number), is_sparse=True)
        reader.add(OBJECTS, ["name"], [*server_rows(self._client), *self._log.scripts_left()])
        messages = self._log.take_messages()
        # What the seed published reached nobody.
        reader.add(MESSAGES, [], messages if self._keys.has_started else [])

    def _start(self, stack: ExitStack, run_name: str, seed: str) -> str:
        """Get a database, run the setup and the seed in it, and return its address."""
        from redis import RedisError

        self._log = CommandLog()
        try:
            url = configured_url(self.config.url)
            database = self._borrowed_database(url, run_name) if url else self._own_server()
            url = stack.enter_context(database)
            self._client = stack.enter_context(_connect(url))
            self._keys = KeyReader(self._client, self._log)
            if not self._isolation:
                self._monitor = stack.enter_context(closing(Monitor(urlsplit(url).port or 0, self._log)))
        except (RedisError, OSError, ValueError) as error:
            raise self.error(f"the server: {error}. Check its address, and that it is running") from None
        for source, text in (
            (self.config.setup, self.config.read_file(self.root)),
            ("the scenario's seed", seed),
        ):
            try:
                for line in map(str.strip, text.split("\n")):
                    if line and not line.startswith("#"):
                        self._run_seed_command([word.encode() for word in shlex.split(line)], source)
            except (RedisError, ValueError) as error:
                raise self.error(f"{source}: {error}. Fix that command") from None
        return url

    def _run_seed_command(self, words: list[bytes], source: str | None) -> None:
        command = self._isolation.confined(words) if self._isolation else words
        self._check_isolation(source)
        self._client.execute_command(*(command or words))

    def _check_isolation(self, source: str | None) -> None:
        if self._isolation and self._isolation.refused:
            raise self.error(
                f"{source} sent {self._isolation.refused}, which would reach past the borrowed database."
                ' It was not run. Leave out "url", so that each run gets a server of its own'
            )

    @contextmanager
    def _own_server(self) -> Iterator[str]:
        """Start a server for this run alone.

        That takes milliseconds, and an agent's FLUSHALL or channels then reach no other run.
        """
        from redis import RedisError

        program = shutil.which("redis-server")
        if not program:
            raise self.error(self.why_absent())
        with server_folders() as folders, spare_port() as port:
            url = f"redis://127.0.0.1:{port}/0"

            def is_ready() -> bool:
                with suppress(RedisError), _connect(url) as client:
                    return str(folders.workspace) in client.execute_command("CONFIG", "GET", "dir")
                return False

            argv = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", *_BUFFER_LIMIT]
            for command in _DISABLED_COMMANDS:
                argv += ["--rename-command", command, ""]
            with running_server(argv, folders, is_ready):
                yield url

    @contextmanager
    def _borrowed_database(self, url: str, run_name: str) -> Iterator[str]:
        """Claim an empty database of the user's server, and empty it again when the block ends.

        It is never database 0, nor one that holds anything but what a killed `parity` left.
        """
        from redis import ResponseError

        if not url.startswith("redis://"):
            raise self.error('"url" must start with redis://. Write it so, or leave it out')
        address = urlsplit(url)
        name = f"{run_name}-{self.name}"
        claimed = None
        with _connect(url, client_name=name) as client:
            # SELECT fails past the last database.
            with suppress(ResponseError):
                for number in range(1, 1024):
                    client.execute_command("SELECT", number)
                    owner = client.get(OWNER_KEY)
                    if owner and f" name={owner} " not in client.execute_command("CLIENT", "LIST"):
                        client.eval(_RECLAIM, 1, OWNER_KEY, owner)
                    if claimed or address.path == f"/{number}":
                        continue
                    if client.eval(_CLAIM, 1, OWNER_KEY, name):
                        claimed = number
            if not claimed:
                raise self.error("the server has no empty database. Run fewer at once, with -j")
            borrowed = address._replace(path=f"/{claimed}", query="")
            self._isolation = RedisIsolation(borrowed, name, self._log)
            try:
                yield borrowed.geturl()
            finally:
                client.execute_command("SELECT", claimed)
                client.flushdb()


def _connect(url: str, **options: str) -> Any:
    """Return a client with one connection, whose replies come as the server sends them."""
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    client = redis.Redis.from_url(
        url,
        protocol=2,
        decode_responses=True,
        encoding_errors="surrogateescape",
        single_connection_client=True,
        socket_timeout=30,
        retry=Retry(NoBackoff(), 0),
        **options,
    )
    # `scan_iter` needs the callback that parses SCAN.
    for command in [name for name in client.response_callbacks if name != "SCAN"]:
        client.response_callbacks.pop(command)
    return client
