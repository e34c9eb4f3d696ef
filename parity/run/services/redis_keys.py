"""Reading what a Redis database holds, and how its server is set up, as rows."""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from parity.base import Json
from parity.run.services.database_rows import Row
from parity.run.services.redis_commands import CommandLog, Expiry
from parity.run.services.redis_isolation import OWNER_KEY

# A key of any other type is compared by its dump.
_READ_COMMANDS = {
    "string": ["GET"],
    "hash": ["HGETALL"],
    "set": ["SMEMBERS"],
    "list": ["LRANGE", "0", "-1"],
    "zset": ["ZRANGE", "0", "-1", "WITHSCORES"],
    "stream": ["XRANGE", "-", "+"],
    "ReJSON-RL": ["JSON.GET"],
}
_DAY_MILLISECONDS = 86_400_000


class KeyReader:
    """Reads the keys of the database that `client` has selected."""

    def __init__(self, client: Any, log: CommandLog) -> None:
        self._client = client
        self._log = log
        self._expiring_keys: set[tuple[int, str]] = set()
        # When the agent started, and the keys that had an expiry then.
        self._start = math.inf
        self._expiring_at_start: set[tuple[int, str]] = set()
        self._has_field_expiries = True

    @property
    def has_started(self) -> bool:
        return not math.isinf(self._start)

    def note_start(self) -> None:
        """Take what has been read so far as the state in which the agent found the server."""
        if not self.has_started:
            self._start = time.time()
            self._expiring_at_start = set(self._expiring_keys)

    def rows(self, database: int) -> Iterator[Row]:
        """Yield a row for each key. A string that has expired has one too, or the run's length would show."""
        seen = {OWNER_KEY}
        for key in self._client.scan_iter(count=1000):
            row = None if key in seen else self._row(database, key)
            if row:
                seen.add(key)
                yield row
        for number, key, expiry in self._log.expired_strings():
            if number == database and key not in seen and expiry.seconds:
                row = {"name": key, "type": "string", "value": expiry.value, "minutes_left": 0}
                yield row | self._expiry_fields(database, key, expiry)

    def _row(self, database: int, key: str) -> Row | None:
        kind = self._client.type(key)
        milliseconds_left = self._client.pttl(key)
        moment = time.time() + milliseconds_left / 1000
        command, *words = _READ_COMMANDS.get(kind, ["DUMP"])
        value = self._client.execute_command(command, key, *words)
        if kind == "none" or value is None:
            return None
        row = {
            "name": key,
            "type": kind,
            "value": _as_json(kind, value),
            "minutes_left": _minutes(milliseconds_left),
        }
        if milliseconds_left >= 0:
            self._expiring_keys.add((database, key))
            row |= self._expiry_fields(database, key, self._log.expiry_of(database, key, moment))
        if kind == "stream":
            row |= self._stream_fields(key, [entry_id for entry_id, _ in value])
        if kind == "hash":
            row |= self._field_expiries(key, value[::2])
        return row

    def _expiry_fields(self, database: int, key: str, expiry: Expiry | None) -> Row:
        fields: Row = {}
        if expiry and expiry.seconds:
            fields["ttl_seconds"] = expiry.seconds
        if expiry and expiry.asked_at > self._start and (database, key) in self._expiring_at_start:
            fields["renewed"] = True
        return fields

    def _field_expiries(self, key: str, names: list[str]) -> Row:
        """Return the minutes left to each field of a hash that expires, as fields can from Redis 7.4 on."""
        from redis import ResponseError

        if not (self._has_field_expiries and names):
            return {}
        try:
            left = self._client.execute_command("HPTTL", key, "FIELDS", len(names), *names)
        except ResponseError:
            self._has_field_expiries = False
            return {}
        minutes = {name: _minutes(each) for name, each in zip(names, left, strict=True) if each > 0}
        return {"field_minutes_left": minutes} if minutes else {}

    def _stream_fields(self, key: str, entry_ids: list[str]) -> Row:
        """Return a stream's consumer groups, and the ids of its entries that are not the time."""
        fields: Row = {}
        ids = [_parsed_id(each) for each in entry_ids]
        now = time.time() * 1000
        chosen_ids = [each for each in entry_ids if abs(_parsed_id(each)[0] - now) > _DAY_MILLISECONDS]
        if chosen_ids:
            fields["ids"] = chosen_ids
        groups = {}
        for group in map(_as_dict, self._client.execute_command("XINFO", "GROUPS", key)):
            pending = self._client.execute_command("XPENDING", key, group["name"], "-", "+", group["pending"])
            # An entry is named by its place in the stream, counted from 1.
            groups[group["name"]] = {
                "read_up_to": bisect_right(ids, _parsed_id(group["last-delivered-id"])),
                "pending": [
                    {"entry": bisect_right(ids, _parsed_id(entry)), "consumer": consumer, "deliveries": count}
                    for entry, consumer, _, count in pending or []
                ],
            }
        if groups:
            fields["groups"] = groups
        return fields


def server_rows(client: Any) -> Iterator[Row]:
    """Yield a row for each setting, user and library of functions of a server."""
    from redis import ResponseError

    for name, value in _as_dict(client.execute_command("CONFIG", "GET", "*")).items():
        yield {"name": f"config {name}", "value": value}
    # An older server has neither.
    with suppress(ResponseError):
        for line in client.execute_command("ACL", "LIST"):
            _, name, rules = line.split(" ", 2)
            yield {"name": f"user {name}", "value": rules}
        for library in map(_as_dict, client.execute_command("FUNCTION", "LIST", "WITHCODE")):
            yield {"name": f"library {library['library_name']}", "value": library["library_code"]}


def _minutes(milliseconds: int) -> int | None:
    return math.ceil(milliseconds / 60_000) if milliseconds > 0 else None


def _parsed_id(entry_id: str) -> tuple[int, ...]:
    return tuple(map(int, entry_id.split("-")))


def _as_dict(words: list[Any]) -> dict[str, Any]:
    return dict(zip(words[::2], words[1::2], strict=True))


def _as_json(kind: str, value: Json) -> Json:
    if kind in ("hash", "zset"):
        return _as_dict(value)
    if kind == "stream":
        return [_as_dict(fields) for _, fields in value]
    if isinstance(value, bytes):
        return value.hex()
    return sorted(value) if kind == "set" else value
