"""Finding the key that a position in a text belongs to, in JSON, YAML, TOML, logs and the like."""

import re

from parity.base.validation_errors import key_path
from parity.compare.text_changes import words_of

_QUOTED = r""" "(?:[^"\\\n]|\\.)*" | (?<!\w)'(?:[^'\\\n]|\\.)*' """
_NAME = rf"{_QUOTED} | (?<![\w.-])[^\W\d][\w.-]*"
_TOKEN = re.compile(rf"(?P<name>{_NAME}) [ \t]* [:=] | {_QUOTED} | (?P<mark>[][{{}}(),])", re.VERBOSE)
_SECTION = re.compile(r"\[+([^\[\]]+)\]+\s*")
# How far back a key is looked for.
_MAX_CHARACTERS = 20_000


def key_at(text: str, offset: int) -> str | None:
    """Return the key of the value at `offset`, with the keys that it is nested in, as in `user.admin`."""
    first = max(offset - _MAX_CHARACTERS, 0)
    *earlier_lines, line = text[first:offset].split("\n")
    own_keys = _open_keys(line)
    if not own_keys:
        return None
    outer_keys = _outer_keys(earlier_lines, _indent(line))
    return key_path((*outer_keys, *own_keys)).removeprefix(".")


def key_of_line(text: str, offset: int, line: str) -> str | None:
    """Return the keys that a line which is added or removed at `offset` is nested in."""
    earlier_lines = text[max(offset - _MAX_CHARACTERS, 0) : offset].split("\n")
    return key_path(tuple(_outer_keys(earlier_lines, _indent(line.strip("\r\n"))))).removeprefix(".") or None


def word_before(text: str, offset: int) -> str | None:
    """Return the last word ahead of `offset` in its line. A number does not count as one."""
    line = text[max(offset - 200, 0) : offset].rpartition("\n")[2]
    for word in reversed(words_of(line)):
        if not word.lstrip("-")[:1].isdigit():
            return word
    return None


def _open_keys(line: str) -> list[str | int]:
    """Return the key or index within each bracket that is still open at the end of the line."""
    keys: list[str | int | None] = [None]
    for token in _TOKEN.finditer(line):
        mark, current = token["mark"], keys[-1]
        if token["name"]:
            keys[-1] = token["name"].strip("\"'")
        elif mark in ("[", "{", "("):
            keys.append(0 if mark == "[" else None)
        elif mark in ("]", "}", ")") and len(keys) > 1:
            keys.pop()
        elif mark == "," and isinstance(current, int):
            keys[-1] = current + 1
    found = [key for key in keys if key is not None]
    # An index with no name anywhere is more likely a bracket in prose.
    return found if any(isinstance(key, str) for key in found) else []


def _outer_keys(earlier_lines: list[str], indent: int) -> list[str | int]:
    """Return the section heading above a line, and the keys of the lines that it is indented under."""
    keys: list[str | int] = []
    for line in reversed(earlier_lines):
        section = _SECTION.fullmatch(line)
        if section:
            return [section[1], *keys]
        if line.strip() and _indent(line) < indent:
            indent = _indent(line)
            keys = [key for key in _open_keys(line) if isinstance(key, str)] + keys
    return keys


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
