"""Preparing text for printing: making invisible characters show, and wording counts and lists."""

import re
import sys
import unicodedata
from contextlib import suppress

# Unicode counts these as letters, marks or symbols, yet they are drawn as nothing.
_BLANK = "\u034f\u115f\u1160\u2800\u3164\uffa0" + "".join(map(chr, range(0xFE00, 0xFE10)))
_NOT_PRINTABLE_ASCII = re.compile("[^ -~]")


def visible(text: str, *, ascii_only: bool = False) -> str:
    """Return `text` as one line that shows control and invisible characters, and cannot steer a terminal."""
    return _NOT_PRINTABLE_ASCII.sub(lambda match: _visible_character(match[0], ascii_only), text)


def visible_lines(text: str) -> str:
    """Return `text` as `visible` does, but keep its line breaks and tabs."""

    def show(match: re.Match[str]) -> str:
        character = match[0]
        return character if character in "\n\t" else _visible_character(character)

    return _NOT_PRINTABLE_ASCII.sub(show, text)


def escape_invisible(quoted: str) -> str:
    """Replace the invisible characters of a quoted string with the escapes that TOML and YAML share."""

    def escape(match: re.Match[str]) -> str:
        character = match[0]
        if _visible_character(character) == character and not unicodedata.combining(character):
            return character
        code = ord(character)
        return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"

    return _NOT_PRINTABLE_ASCII.sub(escape, quoted)


def counted(number: int, noun: str) -> str:
    """Return a count with its noun, such as `1 file` or `1,200 files`."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def short_list(names: list[str], most: int = 3) -> str:
    """Return the first names and a count of the rest, such as `a, b, c and 2 more`."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most:,} more"
    return listed


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def capitalized(text: str) -> str:
    """Return a text with its first letter in upper case. `str.capitalize` would lower the others."""
    return text[:1].upper() + text[1:]


def _visible_character(character: str, ascii_only: bool = False) -> str:
    code = ord(character)
    if code == 0x7F:
        return "␡"
    if code < 0x20:
        return chr(0x2400 + code)  # Unicode's picture of this control character.
    is_invisible = unicodedata.category(character)[0] in "CZ" or character in _BLANK
    return f"<U+{code:04X}>" if is_invisible or ascii_only else character


def print_notice(words: str) -> None:
    """Print a line on stderr, to explain an unexpected wait. A closed pipe is ignored, so the run goes on."""
    with suppress(OSError):
        print(visible(words), file=sys.stderr, flush=True)
