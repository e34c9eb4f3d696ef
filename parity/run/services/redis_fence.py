"""Keeping a seed and an agent inside the one database that is borrowed of the user's Redis server."""

import asyncio
import re
import shlex
from collections.abc import Sequence
from contextlib import closing, suppress
from urllib.parse import SplitResult, unquote

from parity.run.services.network import Streams, pour

# In a database of the user's server: the name of the client that is using it.
MARK = "parity:in-use-by"
_FLUSH = b"redis.call('flushdb') redis.call('set', KEYS[1], ARGV[1]) return redis.status_reply('OK')"
# These reach another database, the server as a whole, or its channels, which all databases share.
_OUTSIDE = re.compile(
    rb"SWAPDB|MOVE|MIGRATE|RESET|REPLICAOF|SLAVEOF|FAILOVER|SHUTDOWN|DEBUG|MODULE|FCALL|S?PUBLISH|FT\..*"
    rb"|(BG)?SAVE|BGREWRITEAOF|MONITOR|P?SYNC"
)
_OUTSIDE_UNLESS = {
    b"CONFIG": (b"GET",),
    b"ACL": (b"WHOAMI",),
    b"FUNCTION": (b"LIST",),
    b"SCRIPT": (b"LOAD", b"EXISTS"),
    b"CLUSTER": (b"INFO", b"SLOTS", b"SHARDS", b"NODES"),
    b"SLOWLOG": (b"GET", b"LEN"),
}
_SCRIPT_OUTSIDE = re.compile(rb"""(?i)call\s*\(\s*['"](select|flushall|swapdb|move|copy|s?publish)['"]""")


class Fence:
    def __init__(self, url: SplitResult, owner: str) -> None:
        """The path of `url` is the borrowed database."""
        self._url, self._owner = url, owner
        self._select = [b"SELECT", url.path.removeprefix("/").encode()]
        # The first command that was not let through.
        self.refused: str | None = None

    def inside(self, words: Sequence[bytes]) -> Sequence[bytes] | None:
        """The command as it is sent on. None if nothing does the same within the database."""
        name, rest = words[0].upper(), [word.upper() for word in words[1:]]
        if name == b"SELECT":
            return self._select
        if name in (b"FLUSHALL", b"FLUSHDB"):
            return [b"EVAL", _FLUSH, b"1", MARK.encode(), self._owner.encode()]
        if (
            _OUTSIDE.fullmatch(name)
            or (name in _OUTSIDE_UNLESS and not (rest and rest[0] in _OUTSIDE_UNLESS[name]))
            or (name == b"COPY" and b"DB" in rest[2:])
            or (name == b"CLIENT" and rest[:1] in ([b"KILL"], [b"PAUSE"], [b"UNBLOCK"]))
            or (name in (b"EVAL", b"SCRIPT") and any(map(_SCRIPT_OUTSIDE.search, rest[:2])))
        ):
            self.refused = self.refused or name.decode(errors="replace")
            return None
        return words

    async def join(self, near: Streams, far: Streams) -> None:
        """A client that is given only the port selects no database, and would be in database 0."""
        login = [unquote(each).encode() for each in (self._url.username, self._url.password) if each]
        for command in [*([[b"AUTH", *login]] if self._url.password else []), self._select]:
            far[1].write(_encoded(command))
            if not (await far[0].readline()).startswith(b"+"):
                return
        await asyncio.gather(self._pass_commands(near[0], far[1]), pour(far[0], near[1]))

    async def _pass_commands(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, asyncio.IncompleteReadError):
            while line := await reader.readline():
                if words := await _command(line, reader):
                    # The server answers an unknown command with an error, in its turn.
                    writer.write(_encoded(self.inside(words) or [b"refused-by-parity"]))
                    await writer.drain()


async def _command(line: bytes, reader: asyncio.StreamReader) -> list[bytes]:
    if not line.startswith(b"*"):
        return [word.encode() for word in shlex.split(line.decode())]
    words = []
    for _ in range(int(line[1:])):
        size = int((await reader.readline())[1:])
        words.append((await reader.readexactly(size + 2))[:-2])
    return words


def _encoded(words: Sequence[bytes]) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
