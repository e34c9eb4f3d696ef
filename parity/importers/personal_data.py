"""Finds personal data in a text: e-mail addresses, and bank, social security, card and phone numbers."""

import re
from collections.abc import Iterator

from stdnum import iban
from stdnum.us import ssn

_EMAIL = re.compile(
    r"(?<![\w.+-])(?!git@)\w[\w.+'-]{0,63}@(?:[\w-]{1,63}\.){1,8}(?!png\b|jpe?g\b)[^\W\d_]{2,24}\b"
)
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
_EXAMPLE_DOMAINS = ("@example.com", "@example.org", "@example.net")
_MIN_IBAN_LENGTH = 15


def emails_in(text: str) -> Iterator[str]:
    """Yield each e-mail address, apart from those at the domains that are reserved for examples."""
    if "@" not in text:
        return
    for email in _EMAIL.findall(text):
        if not email.lower().endswith(_EXAMPLE_DOMAINS):
            yield email


def ibans_in(text: str) -> Iterator[str]:
    """Yield each valid IBAN as it is written."""
    for candidate in _IBAN.findall(text):
        # The pattern may have run on into the next word, so look for the longest valid start.
        for length in range(len(candidate), _MIN_IBAN_LENGTH - 1, -1):
            number = candidate[:length]
            if not number.endswith(" ") and iban.is_valid(number):
                yield number
                break


def social_security_numbers_in(text: str) -> Iterator[str]:
    """Yield the digits of each valid US social security number."""
    for match in _SSN.finditer(text):
        digits = digits_of(match[1] or match[0])
        if ssn.is_valid(digits):
            yield digits


def card_numbers_in(text: str) -> Iterator[str]:
    """Yield the digits of each card number that has a valid check digit."""
    for match in _CARD.finditer(text):
        digits = digits_of(match[0])
        if luhn_checksum(digits) == 0:
            yield digits


def phone_numbers_in(text: str) -> Iterator[str]:
    """Yield the last nine digits of each phone number, which are the same with and without a country code."""
    for match in _PHONE.finditer(text):
        yield digits_of(match[1] or match[0])[-9:]


def digits_of(number: str) -> str:
    return re.sub(r"\D", "", number)


def luhn_checksum(digits: str) -> int:
    """Return the Luhn checksum, which is 0 for a valid card number."""
    total = 0
    for position, digit in enumerate(reversed(digits)):
        value = int(digit) * 2 if position % 2 else int(digit)
        total += value // 10 + value % 10
    return total % 10
