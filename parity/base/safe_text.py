"""Text from agents and users, made safe to print and honest to read."""

import re
import sys
import unicodedata
from contextlib import suppress

# Letters and marks by category, yet drawn as nothing.
_BLANK = "\u034f\u115f\u1160\u2800\u3164\uffa0" + "".join(map(chr, range(0xFE00, 0xFE10)))
_NOT_PLAIN = re.compile("[^ -~]")


def visible(text: str, *, ascii_only: bool = False) -> str:
    """One line in which control and invisible characters show, and none can steer a terminal."""
    return _NOT_PLAIN.sub(lambda match: _show(match[0], ascii_only), text)


def visible_lines(text: str) -> str:
    """Like `visible`, but line breaks and tabs still lay the text out."""
    return _NOT_PLAIN.sub(lambda match: match[0] if match[0] in "\n\t" else _show(match[0], False), text)


def escaped(quoted: str) -> str:
    """A quoted string with its invisible characters as the escapes that TOML and YAML share."""

    def one(match: re.Match[str]) -> str:
        code = ord(match[0])
        if _show(match[0], False) == match[0] and not unicodedata.combining(match[0]):
            return match[0]
        return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"

    return _NOT_PLAIN.sub(one, quoted)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _show(character: str, ascii_only: bool) -> str:
    code = ord(character)
    if code < 0x20 or code == 0x7F:
        return "␡" if code == 0x7F else chr(0x2400 + code)
    hidden = unicodedata.category(character)[0] in "CZ" or character in _BLANK
    return f"<U+{code:04X}>" if hidden or ascii_only else character


def tell(words: str) -> None:
    """A line on stderr, about a wait that the user would not expect. A closed pipe must not cost the run."""
    with suppress(OSError):
        print(visible(words), file=sys.stderr, flush=True)
