"""Keeping a seed and an agent inside the one database that is borrowed of the user's Redis server."""

import asyncio
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from urllib.parse import SplitResult, unquote

from parity.run.services.database_rows import Row
from parity.run.services.redis_commands import CommandLog, as_text
from parity.run.services.relay import Streams, copy_stream

# In a borrowed database, this key holds the name of the client that is using the database.
OWNER_KEY = "parity:in-use-by"
_FLUSH = b"redis.call('flushdb') redis.call('set', KEYS[1], ARGV[1]) return redis.status_reply('OK')"
# These reach another database, the server as a whole, or its channels, which all databases share.
_OUTSIDE = re.compile(
    rb"SWAPDB|MOVE|MIGRATE|RESET|REPLICAOF|SLAVEOF|FAILOVER|SHUTDOWN|DEBUG|MODULE|FCALL|S?PUBLISH|FT\..*"
    rb"|(BG)?SAVE|BGREWRITEAOF|MONITOR|P?SYNC"
)
# These do too, except with the listed subcommands.
_OUTSIDE_UNLESS = {
    b"CONFIG": (b"GET",),
    b"ACL": (b"WHOAMI",),
    b"FUNCTION": (b"LIST",),
    b"SCRIPT": (b"LOAD", b"EXISTS"),
    b"CLUSTER": (b"INFO", b"SLOTS", b"SHARDS", b"NODES"),
    b"SLOWLOG": (b"GET", b"LEN"),
}
_SCRIPT_OUTSIDE = re.compile(rb"""(?i)call\s*\(\s*['"](select|flushall|swapdb|move|copy|s?publish)['"]""")


class RedisIsolation:
    def __init__(self, url: SplitResult, owner: str, log: CommandLog) -> None:
        """The path of `url` is the borrowed database."""
        self._url = url
        self._owner = owner
        # A monitor would show the commands of the server's other users, so the log is filled here.
        self._log = log
        # By the hash of a command's first key, the databases that its senders believed themselves to be in.
        self._named_in = defaultdict[int, set[int]](set)
        self._select = [b"SELECT", url.path.removeprefix("/").encode()]
        # The first command that was not let through.
        self.refused: str | None = None

    def confined(self, words: Sequence[bytes]) -> Sequence[bytes] | None:
        """Return the command to send on, or None if nothing does the same within the database."""
        name = words[0].upper()
        arguments = [word.upper() for word in words[1:]]
        self._log.note(time.time(), 0, words)
        if name == b"SELECT":
            return self._select
        if name in (b"FLUSHALL", b"FLUSHDB"):
            return [b"EVAL", _FLUSH, b"1", OWNER_KEY.encode(), self._owner.encode()]
        if _reaches_outside(name, arguments):
            self.refused = self.refused or name.decode(errors="replace")
            return None
        return words

    def with_database(self, row: Row) -> Row:
        """Return a key's row with the databases in which clients named the key, unless that is only 0."""
        numbers = self._named_in.get(hash(row["name"]), {0})
        return row if numbers == {0} else row | {"databases": sorted(numbers)}

    async def join(self, client: Streams, server: Streams) -> None:
        """Log in, select the borrowed database, and then pass the client's commands on.

        A client that is given only the port selects no database, and would otherwise be in database 0.
        """
        client_reader, client_writer = client
        server_reader, server_writer = server
        commands = [self._select]
        if self._url.password:
            login = [unquote(each).encode() for each in (self._url.username, self._url.password) if each]
            commands.insert(0, [b"AUTH", *login])
        for command in commands:
            server_writer.write(_encoded(command))
            reply = await server_reader.readline()
            if not reply.startswith(b"+"):
                return
        await asyncio.gather(
            self._pass_commands(client_reader, server_writer), copy_stream(server_reader, client_writer)
        )

    async def _pass_commands(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        database = 0
        with closing(writer), suppress(OSError, ValueError, asyncio.IncompleteReadError):
            while line := await reader.readline():
                words = await _read_command(line, reader)
                if len(words) == 2 and words[0].upper() == b"SELECT" and words[1].isdigit():
                    database = int(words[1])
                elif len(words) > 1:
                    self._named_in[hash(as_text(words[1]))].add(database)
                if words:
                    # The server answers an unknown command with an error, in its turn.
                    writer.write(_encoded(self.confined(words) or [b"refused-by-parity"]))
                    await writer.drain()


def _reaches_outside(name: bytes, arguments: list[bytes]) -> bool:
    """Return whether a command, in upper case, could act outside the selected database."""
    subcommand = arguments[0] if arguments else None
    if _OUTSIDE.fullmatch(name):
        return True
    if name in _OUTSIDE_UNLESS and subcommand not in _OUTSIDE_UNLESS[name]:
        return True
    if name == b"COPY":
        return b"DB" in arguments[2:]
    if name == b"CLIENT":
        return subcommand in (b"KILL", b"PAUSE", b"UNBLOCK")
    if name in (b"EVAL", b"SCRIPT"):
        return any(_SCRIPT_OUTSIDE.search(argument) for argument in arguments[:2])
    return False


async def _read_command(line: bytes, reader: asyncio.StreamReader) -> list[bytes]:
    """Read the command that starts with `line`: an inline one, or an array of bulk strings."""
    if not line.startswith(b"*"):
        return [word.encode() for word in shlex.split(line.decode())]
    words = []
    for _ in range(int(line[1:])):
        size = int((await reader.readline())[1:])
        data = await reader.readexactly(size + 2)
        words.append(data[:-2])
    return words


def _encoded(words: Sequence[bytes]) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
