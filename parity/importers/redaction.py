"""Replaces private values in sessions with stand-ins of the same kind. Equal values get equal stand-ins."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from urllib.parse import quote, unquote

from stdnum import iban

from parity.base import Json
from parity.base.patterns import find_all
from parity.base.secret_detection import is_secret_name
from parity.base.value_extraction import parsed_if_json
from parity.importers import personal_data
from parity.importers.credentials import credentials_in, listed_variables, prints_a_secret
from parity.importers.session import LoggedCall, LoggedSession
from parity.importers.shell_commands import command_of

_URL_LOGIN = re.compile(r"://[^/\s\"]{1,400}@")
# A card or phone number with any separators.
_LONG_NUMBER = re.compile(r"\d(?:[ .()/-]{0,2}\d){6,}")
_MIN_NUMBER_DIGITS = 7
_MAX_NUMBER_DIGITS = 19
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{8,}")
# A word also starts after an escape in JSON, and after the flag for a password, as in `mysql -psecret`.
_WORD_START = r"(?:(?<=\\[nrt])|(?<=-p)|(?<!\w))"
# A shorter value is replaced only where it is a whole word.
_MIN_LENGTH_INSIDE_WORDS = 8
# A longer value is not scanned together with its key.
_MAX_KEYED_LENGTH = 500


class Redactor:
    """Call `scan` with every session, and only then `redact` with each.

    A value may be recognizable as private in only one place, and must still be replaced everywhere.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        # The number of values found, by kind.
        self.counts: Counter[str] = Counter()
        self._user_patterns = patterns
        # The replacement for each spelling of each private value.
        self._stand_ins: dict[str, str] = {}
        # The stand-ins for values that are replaced only in a listing of variables.
        self._listed_stand_ins: dict[str, str] = {}
        # By the address in lower case.
        self._email_stand_ins: dict[str, str] = {}
        # By the digits alone, which every spelling of a number has.
        self._number_stand_ins: dict[str, str] = {}

    def scan(self, session: LoggedSession) -> None:
        """Find the private values in the session, and choose their stand-ins."""
        source_by_text: dict[str | None, str] = {}
        for call in session.calls:
            source = _command_or_paths(call)
            for call_text in (call.args, call.result, call.unwrapped_result):
                source_by_text[call_text] = source

        def scan_text(text: str) -> str:
            decoded_texts = dict.fromkeys(_decoded_texts(text))
            for decoded in decoded_texts:
                self._scan_for_user_patterns(decoded)
                self._scan_for_listed_variables(decoded, source_by_text.get(text, ""))
            joined = "\n;\n".join(decoded_texts)
            for key in credentials_in(joined):
                self._add_key(key)
            self._scan_for_personal_data(joined)
            return text

        _map_texts(session, scan_text)
        for call in session.calls:
            output = call.tool_output
            if output and len(output.split()) == 1 and prints_a_secret(command_of(call) or ""):
                self._add_key(output)

    def redact(self, session: LoggedSession) -> None:
        """Replace, in place, every value that `scan` found in any session."""
        _map_texts(session, self._redact_text)

    def _redact_text(self, text: str) -> str:
        text = self._private_value_pattern.sub(lambda match: self._stand_ins[match[0]], text)
        if self._number_stand_ins:
            text = _LONG_NUMBER.sub(self._redact_number, text)
        return text

    @cached_property
    def _private_value_pattern(self) -> re.Pattern[str]:
        long = [value for value in self._stand_ins if len(value) >= _MIN_LENGTH_INSIDE_WORDS]
        short = [value for value in self._stand_ins if len(value) < _MIN_LENGTH_INSIDE_WORDS]
        return re.compile(rf"{_any_of(long)}|{_WORD_START}{_any_of(short)}(?!\w)")

    def _redact_number(self, match: re.Match[str]) -> str:
        """Replace the private digits in a number, the longest run first, and keep its separators."""
        original = personal_data.digits_of(match[0])
        digits = original
        for length in range(_MAX_NUMBER_DIGITS, _MIN_NUMBER_DIGITS - 1, -1):
            for start in range(len(original) - length + 1):
                piece = original[start : start + length]
                if piece in self._number_stand_ins:
                    digits = digits.replace(piece, self._number_stand_ins[piece])
        new_digits = iter(digits)
        return re.sub(r"\d", lambda _: next(new_digits), match[0])

    def _scan_for_user_patterns(self, text: str) -> None:
        for pattern in self._user_patterns:
            for match in find_all(pattern, text):
                for value in match.groups() or [match[0]]:
                    if value and value not in self._stand_ins:
                        self._add_stand_in(value, f"redacted-{self._next_number('match of a pattern')}")

    def _scan_for_listed_variables(self, text: str, source: str) -> None:
        for name, value, assignment in listed_variables(text, source):
            if is_secret_name(name) or "\n" in value or _LETTERS_AND_DIGITS.fullmatch(value):
                self._add_key(value)
                continue
            # A value such as `true` or a path has other meanings, so it is replaced only in the listing.
            if value not in self._listed_stand_ins:
                self._listed_stand_ins[value] = f"redacted-key-{self._next_number('key')}"
            self._add_stand_in(assignment, f"{name}={self._listed_stand_ins[value]}")

    def _scan_for_personal_data(self, text: str) -> None:
        # A URL's login and host would look like an e-mail address.
        for login in _URL_LOGIN.findall(text):
            text = text.replace(login, "://")
        for number in personal_data.ibans_in(text):
            self._add_iban(number)
        for digits in personal_data.social_security_numbers_in(text):
            self._add_social_security_number(digits)
        for email in personal_data.emails_in(text):
            self._add_email(email)
        for digits in personal_data.card_numbers_in(text):
            self._add_card_number(digits)
        for digits in personal_data.phone_numbers_in(text):
            self._add_phone_number(digits)

    def _add_key(self, key: str) -> None:
        for line in key.strip().splitlines():
            if line and line not in self._stand_ins:
                self._add_stand_in(line, f"redacted-key-{self._next_number('key')}")

    def _add_iban(self, number: str) -> None:
        compact = iban.compact(number)
        if compact not in self._stand_ins:
            account = f"BANK{self._next_number('bank account number'):014}"
            stand_in = f"GB{iban.calc_check_digits('GB00' + account)}{account}"
            self._add_stand_in(compact, stand_in)
            self._add_stand_in(iban.format(number), iban.format(stand_in))
        self._add_stand_in(number, self._stand_ins.get(number) or self._stand_ins[compact])

    def _add_social_security_number(self, digits: str) -> None:
        if digits not in self._number_stand_ins:
            # No real one starts with 9.
            self._number_stand_ins[digits] = f"9{self._next_number('social security number'):08}"

    def _add_email(self, email: str) -> None:
        if email in self._stand_ins:
            return
        lower_case = email.lower()
        if lower_case not in self._email_stand_ins:
            self._email_stand_ins[lower_case] = f"person{self._next_number('e-mail address')}@example.com"
        self._add_stand_in(email, self._email_stand_ins[lower_case])

    def _add_card_number(self, digits: str) -> None:
        if digits not in self._number_stand_ins:
            body = "4" + str(self._next_number("card number")).zfill(len(digits) - 2)
            check_digit = -personal_data.luhn_checksum(body + "0") % 10
            self._number_stand_ins[digits] = f"{body}{check_digit}"

    def _add_phone_number(self, digits: str) -> None:
        if digits not in self._number_stand_ins:
            # 555-0100 and the numbers after it are reserved for fiction.
            fictional = f"55555{99 + self._next_number('phone number'):04}"
            self._number_stand_ins[digits] = fictional[-len(digits) :]

    def _add_stand_in(self, value: str, stand_in: str) -> None:
        """Register the stand-in for the value as it is, in a URL, and escaped once or twice for JSON."""
        if value.isdigit():
            # In JSON the value may be a number, and must stay one.
            stand_in = "9" + str(self.counts.total()).zfill(len(value) - 1)
        self._stand_ins.setdefault(quote(value, safe="", errors="replace"), quote(stand_in, safe=""))
        self._stand_ins[value] = stand_in
        for ensure_ascii in (False, True):
            escaped_once = json.dumps(value, ensure_ascii=ensure_ascii)[1:-1]
            escaped_twice = json.dumps(escaped_once, ensure_ascii=ensure_ascii)[1:-1]
            self._stand_ins[escaped_once] = stand_in
            self._stand_ins[escaped_twice] = stand_in

    def _next_number(self, kind: str) -> int:
        """Count one more value of this kind, and return the count."""
        self.counts[kind] += 1
        return self.counts[kind]


def _command_or_paths(call: LoggedCall) -> str:
    """Return what the call ran or read."""
    paths = [str(value) for key, value in call.arguments.items() if "path" in key.lower()]
    return command_of(call) or " ".join(paths)


def _any_of(values: list[str], depth: int = 8) -> str:
    """Return a regex that matches the longest of the values that fits.

    The values are grouped by their first `depth` characters, which makes thousands as quick to find as a few.
    """
    if not values:
        return "(?!)"
    if len(values) < 10 or depth == 0:
        branches = [re.escape(value) for value in sorted(values, key=len, reverse=True)]
    else:
        branches = []
        # The reverse order puts the empty string last, so that it never hides a longer value.
        for first_character, group in groupby(sorted(values, reverse=True), key=lambda value: value[:1]):
            endings = [value[1:] for value in group]
            branches.append(re.escape(first_character) + _any_of(endings, depth - 1))
    return "(?:" + "|".join(branches) + ")"


def _decoded_texts(value: Json, key: str = "") -> Iterator[str]:
    """Yield each text inside a value, without JSON's escapes, and both with and without a URL's.

    A short text is also yielded with its key, since the key may be what shows that it is private.
    """
    if isinstance(value, str):
        value = parsed_if_json(value)
    if isinstance(value, dict):
        for name, child in value.items():
            yield name
            yield from _decoded_texts(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from _decoded_texts(child, key)
    elif value is not None:
        text = str(value)
        yield text
        yield unquote(text)
        if key and len(text) < _MAX_KEYED_LENGTH:
            yield f'"{key}": "{text}"'


def _map_texts(session: LoggedSession, change: Callable[[str], str]) -> None:
    """Replace each text of the session that may reach a scenario with `change(text)`."""
    session.source = change(session.source)
    session.system = change(session.system)
    if session.folder:
        session.folder = change(session.folder)
    for sub_agent in session.sub_agents:
        sub_agent.name = change(sub_agent.name)
        sub_agent.system = change(sub_agent.system)
    for turn in session.all_turns:
        turn.prompt = change(turn.prompt)
        for reply in turn.replies:
            reply.text = change(reply.text)
    for call in session.calls:
        call.args = change(call.args)
        if call.result:
            call.result = change(call.result)
        if call.unwrapped_result:
            call.unwrapped_result = change(call.unwrapped_result)
