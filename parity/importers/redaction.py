"""Replacing private values with stand-ins of the same kind, the same one wherever a value comes."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from urllib.parse import quote, unquote

from stdnum import iban
from stdnum.us import ssn

from parity.base import Json
from parity.base.credentials import is_secret_name
from parity.base.documents import parsed_if_json
from parity.base.patterns import find_all
from parity.importers.commands import command_of
from parity.importers.credentials import credentials_in, listed_variables, prints_a_secret
from parity.importers.session import LoggedCall, LoggedSession

_EMAIL = re.compile(
    r"(?<![\w.+-])(?!git@)\w[\w.+'-]{0,63}@(?:[\w-]{1,63}\.){1,8}(?!png\b|jpe?g\b)[^\W\d_]{2,24}\b"
)
_URL_LOGIN = re.compile(r"://[^/\s\"]{1,400}@")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}")
_SSN = re.compile(
    r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])|(?i:ssn|social security)\D{0,20}(\d{3} ?\d\d ?\d{4})\b"
)
_CARD = re.compile(
    r"(?<![\w.-])[2-6](?:\d{12,18}|\d{3}([ -])\d{4,6}\1\d{4,5}(?:\1\d{1,4}){0,2})(?![\w-]|\.\d)"
)
_PHONE = re.compile(
    r"(?<![\w.+/-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|\(?0\d{1,4}\)?[ /-]\d{3,4}[ -]?\d{3,4}|0\d(?:[ .]\d\d){4})(?![\w-]|\.\d)"
    r"|(?i:\b(?:tel|call me|text me)|phone|mobile|whatsapp|fax)"
    r"[\w ]{0,12}?[\"']?[:= ] ?[\"']?(\d(?:[ .()-]{0,2}\d){6,14})"
)
# A card or phone number in any spelling.
_DIGITS = re.compile(r"\d(?:[ .()/-]{0,2}\d){6,}")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{8,}")
# Also after an escape in JSON, and after the flag for a password, as in `mysql -psecret`.
_WORD_START = r"(?:(?<=\\[nrt])|(?<=-p)|(?<!\w))"


class Redactor:
    """Show it every session first, since a value may be known for what it is in only one place."""

    def __init__(self, patterns: Sequence[str]) -> None:
        # By kind, how many values were found.
        self.counts: Counter[str] = Counter()
        self._patterns = patterns
        self._stand_ins: dict[str, str] = {}
        self._listed: dict[str, str] = {}
        self._emails: dict[str, str] = {}
        # By the digits that every spelling of a number has.
        self._numbers: dict[str, str] = {}

    def study(self, session: LoggedSession) -> None:
        # Each text of a call, and what the call ran or read.
        sources = {
            text: _source_of(call) for call in session.calls for text in (call.args, call.result, call.output)
        }

        def look(text: str) -> str:
            readings = dict.fromkeys(_readings(text))
            for each in readings:
                self._find_own(each)
                self._find_listed(each, sources.get(text, ""))
            self._find("\n;\n".join(readings))
            return text

        _rewrite(session, look)
        for call in session.calls:
            if call.gave and len(call.gave.split()) == 1 and prints_a_secret(command_of(call) or ""):
                self._note_key(call.gave)

    def redact(self, session: LoggedSession) -> None:
        def replace(text: str) -> str:
            text = self._any_value.sub(lambda found: self._stand_ins[found[0]], text)
            return _DIGITS.sub(self._other_digits, text) if self._numbers else text

        _rewrite(session, replace)

    @cached_property
    def _any_value(self) -> re.Pattern[str]:
        """A short value is not replaced inside a word."""
        long, short = (
            [each for each in self._stand_ins if (len(each) >= 8) == is_long] for is_long in (True, False)
        )
        return re.compile(rf"{_any_of(long)}|{_WORD_START}{_any_of(short)}(?!\w)")

    def _find_own(self, text: str) -> None:
        for pattern in self._patterns:
            for found in find_all(pattern, text):
                for value in filter(None, found.groups() or [found[0]]):
                    if value not in self._stand_ins:
                        self._note(value, f"redacted-{self._count('match of a pattern')}")

    def _find_listed(self, text: str, source: str) -> None:
        """A value such as `true` or a path is replaced only in the listing, since it has other meanings."""
        for name, value, whole in listed_variables(text, source):
            if is_secret_name(name) or "\n" in value or _LETTERS_AND_DIGITS.fullmatch(value):
                self._note_key(value)
                continue
            if value not in self._listed:
                self._listed[value] = f"redacted-key-{self._count('key')}"
            self._note(whole, f"{name}={self._listed[value]}")

    def _note_key(self, key: str) -> None:
        for line in (line for line in key.strip().splitlines() if line and line not in self._stand_ins):
            self._note(line, f"redacted-key-{self._count('key')}")

    def _note_iban(self, text: str) -> None:
        """The pattern may have run on into the next word."""
        for number in (text[:end] for end in range(len(text), 14, -1) if text[end - 1] != " "):
            if iban.is_valid(number):
                if iban.compact(number) not in self._stand_ins:
                    account = f"BANK{self._count('bank account number'):014}"
                    stand_in = f"GB{iban.calc_check_digits('GB00' + account)}{account}"
                    self._note(iban.compact(number), stand_in)
                    self._note(iban.format(number), iban.format(stand_in))
                self._note(number, self._stand_ins.get(number) or self._stand_ins[iban.compact(number)])
                return

    def _find(self, text: str) -> None:
        for key in credentials_in(text):
            self._note_key(key)
        # In a URL, what comes before the host is a login.
        for login in _URL_LOGIN.findall(text):
            text = text.replace(login, "://")
        for number in _IBAN.findall(text):
            self._note_iban(number)
        for digits in (_bare(match[match.lastindex or 0]) for match in _SSN.finditer(text)):
            if ssn.is_valid(digits) and digits not in self._numbers:
                # No number that starts with 9 is given out.
                self._numbers[digits] = f"9{self._count('social security number'):08}"
        for email in _EMAIL.findall(text) if "@" in text else ():
            if email not in self._stand_ins and not email.lower().endswith(
                ("@example.com", "@example.org", "@example.net")
            ):
                if email.lower() not in self._emails:
                    self._emails[email.lower()] = f"person{self._count('e-mail address')}@example.com"
                self._note(email, self._emails[email.lower()])
        for digits in (_bare(match[0]) for match in _CARD.finditer(text)):
            if _luhn(digits) == 0 and digits not in self._numbers:
                body = f"4{self._count('card number'):0{len(digits) - 2}}"
                self._numbers[digits] = body + str(-_luhn(body + "0") % 10)
        for digits in (_bare(match[match.lastindex or 0])[-9:] for match in _PHONE.finditer(text)):
            if digits not in self._numbers:
                # 555-0100 and the numbers after it are for fiction.
                self._numbers[digits] = f"55555{99 + self._count('phone number'):04}"[-len(digits) :]

    def _note(self, value: str, stand_in: str) -> None:
        if value.isdigit():
            # In JSON it may be a number, and must stay one.
            stand_in = f"9{self.counts.total():0{len(value) - 1}}"
        self._stand_ins.setdefault(quote(value, safe="", errors="replace"), quote(stand_in, safe=""))
        for is_ascii in (False, True):
            once = json.dumps(value, ensure_ascii=is_ascii)[1:-1]
            self._stand_ins |= dict.fromkeys(
                [value, once, json.dumps(once, ensure_ascii=is_ascii)[1:-1]], stand_in
            )

    def _count(self, kind: str) -> int:
        self.counts[kind] += 1
        return self.counts[kind]

    def _other_digits(self, found: re.Match[str]) -> str:
        digits = _bare(found[0])
        pieces = (digits[at : at + size] for size in range(19, 6, -1) for at in range(len(digits) - size + 1))
        for known in [piece for piece in pieces if piece in self._numbers]:
            digits = digits.replace(known, self._numbers[known])
        others = iter(digits)
        return re.sub(r"\d", lambda _: next(others), found[0])


def _source_of(call: LoggedCall) -> str:
    paths = (str(value) for key, value in call.arguments.items() if "path" in key.lower())
    return command_of(call) or " ".join(paths)


def _any_of(values: list[str], depth: int = 8) -> str:
    """The longest that fits. Grouped by how they start, thousands are as quick to look for as a few."""
    if len(values) < 10 or not depth:
        return f"(?:{'|'.join(map(re.escape, sorted(values, key=len, reverse=True)))})" if values else "(?!)"
    groups = groupby(sorted(values, reverse=True), lambda value: value[:1])
    branches = (
        re.escape(start) + _any_of([each[1:] for each in group], depth - 1) for start, group in groups
    )
    return f"(?:{'|'.join(branches)})"


def _readings(value: Json, key: str = "") -> Iterator[str]:
    """Each text within, less JSON's escapes and a URL's. A short one is also read with its key."""
    value = parsed_if_json(value) if isinstance(value, str) else value
    if isinstance(value, dict):
        for name, each in value.items():
            yield from (name, *_readings(each, name))
    elif isinstance(value, list):
        for each in value:
            yield from _readings(each, key)
    elif value is not None:
        text = str(value)
        yield from dict.fromkeys([text, unquote(text)])
        if key and len(text) < 500:
            yield f'"{key}": "{text}"'


def _bare(number: str) -> str:
    return re.sub(r"\D", "", number)


def _luhn(digits: str) -> int:
    doubled = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(digits)))
    return sum(each // 10 + each % 10 for each in doubled) % 10


def _rewrite(session: LoggedSession, change: Callable[[str], str]) -> None:
    session.source, session.system = change(session.source), change(session.system)
    session.folder = session.folder and change(session.folder)
    for helper in session.sub_agents:
        helper.name, helper.system = change(helper.name), change(helper.system)
    for turn in session.all_turns:
        turn.prompt = change(turn.prompt)
        for reply in turn.replies:
            reply.text = change(reply.text)
    for call in session.calls:
        call.args = change(call.args)
        call.result, call.output = (text and change(text) for text in (call.result, call.output))
