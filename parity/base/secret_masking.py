"""Hiding credentials. Each becomes a placeholder with its digest, so that two can still be told apart."""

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
from parity.base.secret_detection import (
    MIN_SECRET_LENGTH,
    NOT_A_SECRET,
    RANDOM_RUN,
    Span,
    assigned_spans,
    field_spans,
    is_plain_word,
    is_secret_name,
    known_format_spans,
)

SECRET_WITHOUT_DIGEST = "<SECRET>"
SECRET_PLACEHOLDER = re.compile(r"<SECRET ([0-9a-f]{10})>")
# A loose test for the variables that a user passes on by name, where a wrong guess costs nothing.
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
_LONG_WORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=.-]{24,}")
_PLACEHOLDER = re.compile(r"(<[A-Z][A-Z_]+(?:[: ][^<>]*)?>)")
# Headers and parameters whose values look random, and are no credentials.
_ID_NAME = re.compile(r"(^|[_-])ids?$|Ids?$|hash$|match$|idempoten|cursor|after$|before$|sha$|page")
# Each text is searched for every known spelling, so a table full of tokens must not add them all.
_MAX_SPELLINGS = 5000

# Says whether a value that looks like a credential is to stay visible.
Keep = Callable[[str], bool]


def _keep_nothing(value: str) -> bool:
    return False


@lru_cache(maxsize=10_000)
def secret_placeholder(secret: str) -> str:
    """Return the placeholder for `secret`, which is the same on every machine.

    The hash is a slow one where the secret is short enough to be guessed.
    """
    cost = 2**12 if len(secret) < 20 else 2**4
    data = secret.encode(errors="surrogatepass")
    digest = hashlib.scrypt(data, salt=b"parity", n=cost, r=8, p=1, dklen=5)
    return f"<SECRET {digest.hex()}>"


def without_digests(text: str) -> str:
    return SECRET_PLACEHOLDER.sub(SECRET_WITHOUT_DIGEST, text) if "<SECRET " in text else text


class Secrets:
    """Hides the credentials of one run: the values that were added or learned, and any with a known shape."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        for value in values:
            self.add(value)

    def __len__(self) -> int:
        return len(self._spellings)

    def add(self, value: str) -> None:
        """Remember `value` as it is, and as it would be spelled in a URL and in JSON."""
        # A line at a time, so that a key of several lines is also found inside JSON.
        for line in value.splitlines():
            if len(line) >= MIN_SECRET_LENGTH and not NOT_A_SECRET.fullmatch(line):
                in_url = quote(line, safe="", errors="replace")
                in_json = json.dumps(line)[1:-1]
                in_nested_json = json.dumps(in_json)[1:-1]
                self._spellings |= {line, unquote(line), in_url, in_json, in_nested_json}

    def update(self, other: "Secrets") -> None:
        self._spellings |= other._spellings

    def study(self, value: Json, name: str = "") -> None:
        """Learn the credentials in the fields of a call, a reply or a row, to hide them everywhere."""
        if isinstance(value, dict):
            for key, item in value.items():
                self.study(item, _field_name(value, key, name))
                if name in ("headers", "query") and not _ID_NAME.search(key):
                    self._learn(RANDOM_RUN.findall(str(item)))
        elif isinstance(value, list):
            for item in value:
                self.study(item, name)
        elif isinstance(value, str):
            spans = [*field_spans(name, value), *assigned_spans(value)]
            self._learn(value[start:end] for start, end in spans)
            if name.endswith("authorization") and value.startswith("Basic "):
                self._learn_basic_auth(value.removeprefix("Basic "))

    def study_settings(self, value: Json) -> None:
        """Learn the credentials in what a request has for the provider, such as a remote MCP server's."""
        if isinstance(value, list):
            for item in value:
                self.study_settings(item)
        elif isinstance(value, dict):
            for key, item in value.items():
                # A tool's schema and description are for the model, and only speak of credentials.
                if key in ("parameters", "description"):
                    continue
                if isinstance(item, str) and key.endswith("url"):
                    self._learn(RANDOM_RUN.findall(item))
                if isinstance(item, str) or key == "headers":
                    self.study(item, _field_name(value, key, ""))
                else:
                    self.study_settings(item)

    def hide_known(self, text: str, keep: Keep = _keep_nothing) -> str:
        """Hide only the values that were added or learned."""
        found = [spelling for spelling in self._spellings if spelling in text and not keep(spelling)]
        if not found:
            return text
        found.sort(key=len, reverse=True)
        pattern = "|".join(map(re.escape, found))
        spans = (match.span() for match in re.finditer(pattern, text))
        return _hide_spans(text, spans, _keep_nothing)

    def hide(self, text: str, name: str = "", keep: Keep = _keep_nothing) -> str:
        """Hide every credential in `text`, except those that `keep` accepts.

        `name` is the name of the header or field whose value is `text`.
        """
        if name:
            text = _hide_spans(text, field_spans(name, text), keep)
        text = _hide_spans(text, known_format_spans(text), keep)
        text = self.hide_known(text, keep)
        return _hide_spans(text, assigned_spans(text), keep)

    def hide_in(self, value: Json, name: str = "") -> Json:
        """Return a copy of the JSON `value` with the credentials in its strings hidden."""
        if isinstance(value, dict):
            return {key: self.hide_in(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in(item, name) for item in value]
        return self.hide(value, name) if isinstance(value, str) else value

    def _learn_basic_auth(self, encoded: str) -> None:
        with suppress(ValueError):
            user, _, password = base64.b64decode(encoded).decode().partition(":")
            # Some APIs take their key as the user's name.
            self._learn([password if len(password) > 1 else user])

    def _learn(self, values: Iterable[str]) -> None:
        for value in values:
            if not is_plain_word(value) and len(self) < _MAX_SPELLINGS:
                self.add(value)


def _field_name(record: dict[str, Json], key: str, record_name: str) -> str:
    """Return the name that says what `record[key]` is.

    In a row of a settings table, such as `{"name": "token", "value": ...}`, another field names the value.
    """
    if key != "value":
        return key
    label = record.get("name") or record.get("key") or record_name
    return label if isinstance(label, str) else key


def passed_secrets(names: Iterable[str]) -> Iterator[str]:
    """Yield the credentials in the user's environment variables of these names."""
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
        # A part of the value may be a credential, such as the end of a webhook's address.
        yield from RANDOM_RUN.findall(value)
        yield from (value[start:end] for start, end in known_format_spans(value))


def _hide_spans(text: str, spans: Iterable[Span], keep: Keep) -> str:
    """Replace each span with a placeholder, unless it starts inside an earlier span or a hidden secret."""
    pieces = []
    position = 0
    already_hidden = None
    for start, end in spans:
        # Most texts have no span, so this search is put off until there is one.
        if already_hidden is None:
            already_hidden = [match.span() for match in SECRET_PLACEHOLDER.finditer(text)]
        if start < position or keep(text[start:end]):
            continue
        if any(first < start < last for first, last in already_hidden):
            continue
        pieces.append(text[position:start])
        pieces.append(_hide_value(text[start:end]))
        position = end
    pieces.append(text[position:])
    return "".join(pieces)


def _hide_value(value: str) -> str:
    """Hide `value`, but keep any placeholder in it, which may stand for something new in each run."""
    # The placeholders are at the odd indexes, and the text around them at the even ones.
    parts = _PLACEHOLDER.split(value)
    min_length = MIN_SECRET_LENGTH if len(parts) > 1 else 1
    for index in range(0, len(parts), 2):
        part = parts[index]
        if len(part) >= min_length and not NOT_A_SECRET.fullmatch(part):
            parts[index] = secret_placeholder(part)
    return "".join(parts)
