"""Hearing what is sent with NOTIFY in one database, on whichever channel."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from parity.run.services.database_rows import Row, Unreadable

_NOTIFY = re.compile(rb"(?i)notify")
# A channel is a name, a short text between quotes, or a statement's parameter, which follows its length.
_NAME = re.compile(rb"\w{1,63}")
_QUOTED = re.compile(rb"(?<=['\"])[^'\"\0]{1,63}(?=['\"])")
_PARAMETER = re.compile(rb"\0\0\0([\x01-\x3f])(?=([^\0]{1,63}))")
_MAX_GUESSES = 5000
_TEXTS_THAT_MAY_NOTIFY = """
select prosrc from pg_proc where oid >= 16384 and prosrc ~* 'notify'
union all select pg_get_ruledef(oid) from pg_rewrite where oid >= 16384 and rulename != '_RETURN'
union all select pg_get_triggerdef(oid) from pg_trigger where not tgisinternal
"""


class ChannelGuesses:
    """Collects the words that may name a channel, for a server whose log we cannot read."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        self._has_notified = False

    def note(self, data: bytes) -> None:
        """Take SQL, or bytes that a client sent. A prepared statement gets its channel in later bytes."""
        self._has_notified = self._has_notified or bool(_NOTIFY.search(data))
        if not self._has_notified or len(self.words) > _MAX_GUESSES:
            return
        words = _NAME.findall(data) + _QUOTED.findall(data)
        words += [text[: ord(size)] for size, text in _PARAMETER.findall(data)]
        for word in words:
            text = word.decode(errors="ignore")
            self.words |= {text, text.lower()}

    def note_stored_code(self, connection: psycopg.Connection[Any]) -> None:
        texts = [text for (text,) in connection.execute(_TEXTS_THAT_MAY_NOTIFY)]
        self.note("\n".join(texts).encode())


class Listener:
    """Hears the notifications from its making until `rows` is called.

    LISTEN takes no pattern. But a listener that is inside a transaction leaves the server's queue unread, and
    afterwards gets all that is there for the channels which it has by then. So they can be named at the end.
    """

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        """`connection` is in autocommit mode, and is the listener's own."""
        self.connection = connection
        self._messages = defaultdict[str, list[str]](list)
        connection.add_notify_handler(lambda each: self._messages[each.channel].append(each.payload))
        connection.execute("set idle_in_transaction_session_timeout = 0")
        connection.execute("listen parity")
        connection.execute("begin")

    def rows(self, channels: Iterable[str]) -> list[Row]:
        """Return a row for each of the channels that got any message."""
        statements = [SQL("listen {};").format(Identifier(name)) for name in channels if name]
        try:
            self.connection.execute(SQL("").join([*statements, SQL("commit")]))
            self.connection.execute("select")
        except psycopg.Error:
            raise Unreadable from None
        return [{"channel": name, "messages": messages} for name, messages in self._messages.items()]
