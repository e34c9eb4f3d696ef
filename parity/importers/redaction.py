"""Replacing private values with stand-ins of the same kind, the same one wherever a value comes."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from urllib.parse import quote, unquote

from parity.base import Json
from parity.base.documents import parsed_if_json
from parity.base.patterns import find_all
from parity.importers.session import LoggedSession

_SECRET_NAME = r"(?i:(?:api|access|secret|private|auth|account|signing)[_-]?key|token|secret|credential)"
_PASSWORD = r"(?i:passw(?:or)?d|passphrase|_pwd)"
# Where a pattern has a group, that is the value.
_KEYS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----\s*([A-Za-z0-9+/=\s]{20,})",
        r"\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|xox[a-z]-|glpat-|hf_|npm_|whsec_|lsv2_|gsk_|xai-)"
        r"(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}",
        r"\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*)",
        r"\b(?:Bearer|Basic) ((?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,})",
        r"://[^/:@\s]{0,200}:([^/@\s${]{3,200})@",
        rf"{_SECRET_NAME}[\"']?(?: ?[:=] ?| is )[\"']?"
        rf"((?=[\w.+/=-]{{0,200}}\d)[\w+/=-]{{8,}}+(?:\.[\w+/=-]++)*+)(?![(\[])",
        rf"{_PASSWORD}[\"']? ?[:=] ?[\"']([^\"'\s${{<][^\"'\n]{{3,200}})[\"']",
        rf"{_PASSWORD}(?:=|: | is )((?=\S{{0,200}}\d)[^\s\"'${{<(\[]{{4,200}}+)(?![(\[])",
        r"PASSW(?:OR)?D=([^\s\"'${<(\[]{4,200}+)(?![(\[])",
    )
]
_EMAIL = re.compile(
    r"(?<![\w.+-])(?!git@)\w[\w.+'-]{0,63}@(?:[\w-]{1,63}\.){1,8}(?!png\b|jpe?g\b)[^\W\d_]{2,24}\b"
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
_WORD_START = r"(?:(?<=\\[nrt])|(?<!\w))"


class Redactor:
    """Show it every session first, since a value may be known for what it is in only one place."""

    def __init__(self, patterns: Sequence[str]) -> None:
        # By kind, how many values were found.
        self.counts: Counter[str] = Counter()
        self._patterns = patterns
        self._stand_ins: dict[str, str] = {}
        self._emails: dict[str, str] = {}
        # By the digits that every spelling of a number has.
        self._numbers: dict[str, str] = {}

    def study(self, session: LoggedSession) -> None:
        def look(text: str) -> str:
            readings = dict.fromkeys(_readings(text))
            for each in readings if self._patterns else ():
                self._find_own(each)
            self._find("\n;\n".join(readings))
            return text

        _rewrite(session, look)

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

    def _find(self, text: str) -> None:
        for key in (match[match.lastindex or 0] for pattern in _KEYS for match in pattern.finditer(text)):
            for line in (line for line in key.strip().splitlines() if line not in self._stand_ins):
                self._note(line, f"redacted-key-{self._count('key')}")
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
