"""Redis: a server for each run, or an empty numbered database of the user's server."""

import math
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from parity.base import Json
from parity.base.event_loops import in_thread
from parity.run.services.base import Service, Site
from parity.run.services.keeper import given_url, kept, server_folders
from parity.run.services.network import join, relay_to, spare_port
from parity.run.services.redis_fence import MARK, Fence
from parity.run.services.rows import Row, RowReader, Tables, Unreadable
from parity.scenario.services import Routes

_CLAIM = "if redis.call('dbsize') == 0 then return redis.call('set', KEYS[1], ARGV[1]) end"
_RECLAIM = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('flushdb') end"
# With these an agent could reach past its sandbox.
_BARRED = ("REPLICAOF", "SLAVEOF", "MIGRATE", "MODULE")
_READS = {"string": ["GET"], "hash": ["HGETALL"], "set": ["SMEMBERS"], "list": ["LRANGE", "0", "-1"]}
_READS |= {
    "zset": ["ZRANGE", "0", "-1", "WITHSCORES"],
    "stream": ["XRANGE", "-", "+"],
    "ReJSON-RL": ["JSON.GET"],
}


class Redis(Service):
    extra = "redis", "redis"
    # Only on the user's server.
    _fence: Fence | None = None

    def why_absent(self) -> str | None:
        if given_url(self.config.url) or shutil.which("redis-server"):
            return None
        return "Redis is not installed (apt install redis-server, brew install redis)"

    async def open(self, site: Site, script: str | Routes | None) -> dict[str, str]:
        site.stack.push_async_callback(in_thread, (stack := ExitStack()).close)
        url = urlsplit(await in_thread(self._start, stack, site.folders.run.name, str(script or "")))
        relay = relay_to(
            url.hostname or "localhost", url.port or 6379, self._fence.join if self._fence else join
        )
        port = site.network.serve_on(relay, to_all=True)
        login = url.netloc[: url.netloc.rfind("@") + 1]
        return {"": f"redis://{login}127.0.0.1:{port}{url.path}", ".port": str(port)}

    def tables(self) -> Tables:
        from redis import RedisError

        self._check_fence("the agent")
        reader = RowReader()
        try:
            keys = (key for key in self._client.scan_iter(count=1000) if key != MARK)
            reader.add("keys", ["name"], filter(None, map(self._row, keys)))
        except RedisError:
            raise Unreadable from None
        return reader.tables

    def _start(self, stack: ExitStack, run: str, seed: str) -> str:
        from redis import RedisError

        try:
            url = given_url(self.config.url)
            url = stack.enter_context(self._borrowed(url, run) if url else self._own_server())
            self._client = stack.enter_context(_connect(url))
        except (RedisError, ValueError) as error:
            raise self.error(f"the server: {error}. Check its address, and that it is running") from None
        for source, text in (
            (self.config.setup, self.config.read_file(self.root)),
            ("the scenario's seed", seed),
        ):
            try:
                for line in map(str.strip, text.split("\n")):
                    if line and not line.startswith("#"):
                        self._seed([word.encode() for word in shlex.split(line)], source)
            except (RedisError, ValueError) as error:
                raise self.error(f"{source}: {error}. Mend that command") from None
        return url

    def _seed(self, words: list[bytes], source: str | None) -> None:
        command = self._fence.inside(words) if self._fence else words
        self._check_fence(source)
        self._client.execute_command(*command or words)

    def _check_fence(self, source: str | None) -> None:
        if self._fence and self._fence.refused:
            raise self.error(
                f"{source} sent {self._fence.refused}, which would reach past the borrowed database."
                ' It was not run. Leave out "url", so that each run gets a server of its own'
            )

    @contextmanager
    def _own_server(self) -> Iterator[str]:
        """It starts in milliseconds, and an agent's FLUSHALL or channels then reach no other run."""
        from redis import RedisError

        if not (program := shutil.which("redis-server")):
            raise self.error(self.why_absent())
        with server_folders() as folders, spare_port() as port:
            url = f"redis://127.0.0.1:{port}/0"

            def is_ready() -> bool:
                with suppress(RedisError), _connect(url) as client:
                    return str(folders.workspace) in client.execute_command("CONFIG", "GET", "dir")
                return False

            barred = [word for name in _BARRED for word in ("--rename-command", name, "")]
            with kept(
                [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", *barred],
                folders,
                is_ready,
            ):
                yield url

    @contextmanager
    def _borrowed(self, url: str, run: str) -> Iterator[str]:
        """Never database 0, nor one that holds anything but what a killed `parity` left."""
        from redis import ResponseError

        if not url.startswith("redis://"):
            raise self.error('"url" must start with redis://. Write it so, or leave it out')
        address, name, taken = urlsplit(url), f"{run}-{self.name}", None
        with _connect(url, client_name=name) as client:
            # SELECT fails past the last database.
            with suppress(ResponseError):
                for number in range(1, 1024):
                    client.execute_command("SELECT", number)
                    if (user := client.get(MARK)) and f" name={user} " not in client.execute_command(
                        "CLIENT", "LIST"
                    ):
                        client.eval(_RECLAIM, 1, MARK, user)
                    if not taken and address.path != f"/{number}" and client.eval(_CLAIM, 1, MARK, name):
                        taken = number
            if not taken:
                raise self.error("the server has no empty database. Run fewer at once, with -j")
            borrowed = address._replace(path=f"/{taken}", query="")
            self._fence = Fence(borrowed, name)
            try:
                yield borrowed.geturl()
            finally:
                client.execute_command("SELECT", taken)
                client.flushdb()

    def _row(self, key: str) -> Row | None:
        kind, left = self._client.type(key), self._client.pttl(key)
        if kind == "none":
            return None
        command, *words = _READS.get(kind, ["DUMP"])
        value = _plain(kind, self._client.execute_command(command, key, *words))
        # In whole minutes, so that the length of the run does not show.
        return {
            "name": key,
            "type": kind,
            "value": value,
            "minutes_left": math.ceil(left / 60_000) if left > 0 else None,
        }


def _plain(kind: str, value: Json) -> Json:
    if kind in ("hash", "zset"):
        return dict(zip(value[::2], value[1::2], strict=True))
    # The id of a stream's entry is the time.
    if kind == "stream":
        return [_plain("hash", fields) for _, fields in value]
    if isinstance(value, bytes):
        return value.hex()
    return sorted(value) if kind == "set" else value


def _connect(url: str, **options: str) -> Any:
    """One connection, whose replies come as the server sends them."""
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
    # `scan_iter` needs its own.
    for command in [name for name in client.response_callbacks if name != "SCAN"]:
        client.response_callbacks.pop(command)
    return client
