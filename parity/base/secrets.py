"""Credentials keep their identity and lose their value: each becomes a placeholder with its digest."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, unquote

from parity.base import Json
from parity.base.credentials import (
    MIN_SECRET_LENGTH,
    NO_SECRET,
    RANDOM_RUN,
    Span,
    assigned_spans,
    is_plain_word,
    is_secret_name,
    shaped_spans,
    spans_under,
)

BARE = "<SECRET>"
HIDDEN = re.compile(r"<SECRET ([0-9a-f]{10})>")
# For the variables that a user passes on by name, where a wrong guess costs nothing.
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
_LONG_WORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=.-]{24,}")
_PLACEHOLDER = re.compile(r"(<[A-Z][A-Z_]+(?:[: ][^<>]*)?>)")
# Headers and parameters whose values look random, and are no credentials.
_OF_AN_ID = re.compile(r"(^|[_-])ids?$|Ids?$|hash$|match$|idempoten|cursor|after$|before$|sha$|page")
# Each text is searched for every known spelling, so a table full of tokens must not add them all.
_MOST_SPELLINGS = 5000

Keep = Callable[[str], bool]


@lru_cache(maxsize=10_000)
def placeholder_of(secret: str) -> str:
    """The same on every machine. The hash is a slow one where the secret is short enough to be guessed."""
    cost = 2**12 if len(secret) < 20 else 2**4
    data = secret.encode(errors="surrogatepass")
    return f"<SECRET {hashlib.scrypt(data, salt=b'parity', n=cost, r=8, p=1, dklen=5).hex()}>"


def without_digests(text: str) -> str:
    return HIDDEN.sub(BARE, text) if "<SECRET " in text else text


class Secrets:
    """The credentials of one run: those that it has been told of, and any that show by their shape."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        for value in values:
            self.add(value)

    def __len__(self) -> int:
        return len(self._spellings)

    def add(self, value: str) -> None:
        # A line at a time, so that a key of several lines is also found inside JSON.
        for line in value.splitlines():
            if len(line) >= MIN_SECRET_LENGTH and not NO_SECRET.fullmatch(line):
                escaped = json.dumps(line)[1:-1]
                encoded = quote(line, safe="", errors="replace")
                self._spellings |= {line, unquote(line), encoded, escaped, json.dumps(escaped)[1:-1]}

    def update(self, other: "Secrets") -> None:
        self._spellings |= other._spellings

    def study(self, value: Json, name: str = "") -> None:
        """Learn from the fields of a call, a reply or a row, to hide a credential wherever it shows."""
        if isinstance(value, dict):
            for key, item in value.items():
                # As in a table of settings.
                label = value.get("name") or value.get("key") or name
                self.study(item, label if key == "value" and isinstance(label, str) else key)
                if name in ("headers", "query") and not _OF_AN_ID.search(key):
                    self._learn(RANDOM_RUN.findall(str(item)))
        elif isinstance(value, list):
            for item in value:
                self.study(item, name)
        elif isinstance(value, str):
            spans = [*spans_under(name, value), *assigned_spans(value)]
            self._learn(value[start:end] for start, end in spans)
            if name.endswith("authorization") and value.startswith("Basic "):
                with suppress(ValueError):
                    user, _, password = base64.b64decode(value.removeprefix("Basic ")).decode().partition(":")
                    # Some APIs take their key as the user's name.
                    self._learn([password if len(password) > 1 else user])

    def hide_known(self, text: str, keep: Keep = lambda value: False) -> str:
        found = [each for each in self._spellings if each in text and not keep(each)]
        if not found:
            return text
        pattern = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        return _with_hidden(text, (match.span() for match in re.finditer(pattern, text)), lambda value: False)

    def hide(self, text: str, name: str = "", keep: Keep = lambda value: False) -> str:
        """`name` is that of the header or field that has this text. What `keep` accepts stays."""
        if name:
            text = _with_hidden(text, spans_under(name, text), keep)
        text = self.hide_known(_with_hidden(text, shaped_spans(text), keep), keep)
        return _with_hidden(text, assigned_spans(text), keep)

    def hide_in(self, value: Json, name: str = "") -> Json:
        if isinstance(value, dict):
            return {key: self.hide_in(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in(item, name) for item in value]
        return self.hide(value, name) if isinstance(value, str) else value

    def _learn(self, values: Iterable[str]) -> None:
        for value in values:
            if not is_plain_word(value) and len(self) < _MOST_SPELLINGS:
                self.add(value)


def passed_secrets(names: Iterable[str]) -> Iterator[str]:
    """Those among the user's variables of these names."""
    for name in names:
        value = os.environ.get(name, "")
        if SECRET_NAME.search(name) or _LONG_WORD.fullmatch(value):
            yield value
        else:
            yield from secrets_in_variable(name, value)


def secrets_in_variable(name: str, value: str) -> Iterator[str]:
    if is_secret_name(name) and not is_plain_word(value):
        yield value
    else:
        # Such as the end of a webhook's address.
        yield from RANDOM_RUN.findall(value)
        yield from (value[start:end] for start, end in shaped_spans(value))


def _with_hidden(text: str, spans: Iterable[Span], keep: Keep) -> str:
    """A placeholder within a span stays, since it may stand for what is new in each run."""
    pieces, done = [], 0
    placeholders = None
    for start, end in spans:
        if placeholders is None:
            placeholders = [match.span() for match in HIDDEN.finditer(text)]
        if start < done or keep(text[start:end]) or any(first < start < last for first, last in placeholders):
            continue
        parts = _PLACEHOLDER.split(text[start:end])
        shortest = MIN_SECRET_LENGTH if parts[1:] else 1
        parts[::2] = [
            part if len(part) < shortest or NO_SECRET.fullmatch(part) else placeholder_of(part)
            for part in parts[::2]
        ]
        pieces += [text[done:start], *parts]
        done = end
    return "".join([*pieces, text[done:]])
