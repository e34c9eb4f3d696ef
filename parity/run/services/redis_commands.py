"""What the commands to a Redis server did that its keys do not show afterwards."""

import hashlib
import math
import re
import socket
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from parity.run.services.database_rows import Row, Unreadable

# For each command or option that sets an expiry: its units in a second, and whether it gives a moment.
_EXPIRY_UNITS = {
    **dict.fromkeys((b"EX", b"SETEX", b"EXPIRE"), (1, False)),
    **dict.fromkeys((b"PX", b"PSETEX", b"PEXPIRE"), (1000, False)),
    **dict.fromkeys((b"EXAT", b"EXPIREAT"), (1, True)),
    **dict.fromkeys((b"PXAT", b"PEXPIREAT"), (1000, True)),
}
_ENDS_EXPIRY = (b"DEL", b"UNLINK", b"GETDEL", b"GETSET", b"PERSIST", b"RENAME", b"RENAMENX", b"MOVE")
# A longer time to live is often what is left until a fixed moment, such as midnight.
_MAX_EXACT_SECONDS = 3600
# A command that was refused, as under NX, gives another moment than the key has.
_SAME_MOMENT_SECONDS = 2
_KEPT_EXPIRIES = 20
_MONITOR_LINE = re.compile(rb'\+([\d.]+) \[(\d+) .*?\] (".*)', re.DOTALL)
_QUOTED_WORD = re.compile(rb'"([^"\\]*(?:\\.[^"\\]*)*)"')


class Expiry(NamedTuple):
    """An expiry as a command asked for it."""

    asked_at: float
    moment: float
    # The time to live, or None where it is too long to be told exactly.
    seconds: float | None
    # The value that the same command set.
    value: str | None


class CommandLog:
    """Keeps the expiries that were asked for, the messages that were published and the scripts."""

    def __init__(self) -> None:
        # By database and key.
        self._expiries = defaultdict[tuple[int, str], deque[Expiry]](lambda: deque(maxlen=_KEPT_EXPIRIES))
        self._messages = defaultdict[tuple[str, bool], list[str]](list)
        # By their SHA-1.
        self._loaded_scripts: dict[str, str] = {}
        self._run_scripts: set[str] = set()

    def note(self, moment: float, database: int, words: Sequence[bytes]) -> None:
        name = words[0].upper()
        if name in (b"FLUSHALL", b"FLUSHDB"):
            for place in [place for place in self._expiries if name == b"FLUSHALL" or place[0] == database]:
                del self._expiries[place]
        elif name in _ENDS_EXPIRY:
            for key in words[1:]:
                self._expiries.pop((database, as_text(key)), None)
        elif len(words) < 3:
            return
        elif name in (b"PUBLISH", b"SPUBLISH"):
            self._messages[as_text(words[1]), name == b"SPUBLISH"].append(as_text(words[2]))
        elif name == b"SCRIPT" and words[1].upper() == b"LOAD":
            self._loaded_scripts[hashlib.sha1(words[2]).hexdigest()] = as_text(words[2])
        elif name in (b"EVALSHA", b"EVALSHA_RO"):
            self._run_scripts.add(as_text(words[1]).lower())
        elif name in (b"SET", b"GETEX") or name in _EXPIRY_UNITS:
            self._note_expiry(moment, database, words)

    def expiry_of(self, database: int, key: str, moment: float) -> Expiry | None:
        """Return what made the key expire at `moment`, or None if no command that was seen did."""
        asked = self._expiries.get((database, key), ())
        closest = min(asked, key=lambda expiry: abs(expiry.moment - moment), default=None)
        if closest and abs(closest.moment - moment) < _SAME_MOMENT_SECONDS:
            return closest
        return None

    def expired_strings(self) -> Iterator[tuple[int, str, Expiry]]:
        """Yield the database, key and expiry of each string whose time is over."""
        now = time.time()
        for (database, key), asked in list(self._expiries.items()):
            if asked and asked[-1].value is not None and asked[-1].moment <= now:
                yield database, key, asked[-1]

    def take_messages(self) -> list[Row]:
        """Return a row for each channel, with what was published there since the last call."""
        rows: list[Row] = []
        for (channel, is_sharded), messages in self._messages.items():
            rows.append(
                {"channel": channel, "messages": messages} | ({"sharded": True} if is_sharded else {})
            )
        self._messages.clear()
        return rows

    def scripts_left(self) -> list[Row]:
        """Return the scripts that were loaded for others to run. One that was run shows by its effects."""
        left = self._loaded_scripts.keys() - self._run_scripts
        return [{"name": f"script {sha}", "value": self._loaded_scripts[sha]} for sha in left]

    def _note_expiry(self, moment: float, database: int, words: Sequence[bytes]) -> None:
        name = words[0].upper()
        value = None
        if name == b"SET":
            value = as_text(words[2])
            options = words[3:]
        elif name in (b"SETEX", b"PSETEX"):
            value = as_text(words[-1])
            options = [name, words[2]]
        elif name == b"GETEX":
            options = words[2:]
        else:
            options = [name, *words[2:]]
        options = [option.upper() for option in options]

        asked = self._expiries[database, as_text(words[1])]
        is_alive = bool(asked) and asked[-1].moment > moment
        if b"KEEPTTL" in options or (b"NX" in options and is_alive):
            return
        if value is None and is_alive:
            value = asked[-1].value
        for unit, number in pairwise(options):
            if unit in _EXPIRY_UNITS and number.isdigit() and len(number) < 20:
                asked.append(_expiry(moment, unit, int(number), value))
                return
        asked.clear()


def _expiry(asked_at: float, unit: bytes, number: int, value: str | None) -> Expiry:
    per_second, is_moment = _EXPIRY_UNITS[unit]
    seconds = number / per_second
    moment = asked_at + seconds
    if is_moment:
        moment = seconds
        seconds = _intended_seconds(moment - asked_at)
    if not 0 < seconds <= _MAX_EXACT_SECONDS:
        return Expiry(asked_at, moment, None, value)
    return Expiry(asked_at, moment, int(seconds) if seconds == int(seconds) else seconds, value)


def _intended_seconds(left: float) -> int:
    """Return the time to live behind a moment. The agent's clock was cut to seconds, and read before ours."""
    round_number = math.ceil(left / 5) * 5
    return round_number if round_number - left < 2 else math.ceil(left)


class Monitor:
    """Passes every command that a server of our own has run to a log, including those of scripts.

    The server keeps the lines until they are read. Unlike a subscriber, a monitor changes no reply.
    """

    def __init__(self, port: int, log: CommandLog) -> None:
        self._log = log
        self._connection = socket.create_connection(("127.0.0.1", port), timeout=30)
        self._lines = self._connection.makefile("rb")
        self._connection.sendall(b"MONITOR\r\n")
        self._lines.readline()

    def read_until(self, last_word: str) -> None:
        """Read on to a command that ends with `last_word`, which the caller has just sent."""
        try:
            for line in self._lines:
                found = _MONITOR_LINE.match(line)
                if not found:
                    break
                words = [_unescaped(word) for word in _QUOTED_WORD.findall(found[3])]
                if as_text(words[-1]) == last_word:
                    return
                self._log.note(float(found[1]), int(found[2]), words)
        except OSError:
            pass
        raise Unreadable

    def close(self) -> None:
        self._lines.close()
        self._connection.close()


def _unescaped(word: bytes) -> bytes:
    return word.decode("unicode_escape").encode("latin-1")


def as_text(word: bytes) -> str:
    return word.decode(errors="surrogateescape")
