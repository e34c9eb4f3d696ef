"""Spelling values as TOML that is safe to print: no character in it is invisible or moves the cursor."""

import re
from collections.abc import Sequence

from parity.base import Json, jsontext
from parity.base.printable_text import escape_invisible, visible


def table(heading: str, entries: dict[str, Json]) -> list[str]:
    """Return the lines of a table."""
    lines = [heading]
    for key, value in entries.items():
        lines += assignment([key], value)
    return lines


def assignment(keys: Sequence[str], value: Json) -> list[str]:
    """Return the lines that give a dotted key its value."""
    name = ".".join(map(toml_key, keys))
    return f"{name} = {spelled(value)}".split("\n")


def spelled(value: Json) -> str:
    """Return a value as TOML, with a line for each table of a list."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "[\n" + "".join(f"  {toml(item)},\n" for item in value) + "]"
    return toml(value)


def toml(value: Json) -> str:
    """Return a value as TOML in one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_key(key)} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    if not isinstance(value, str):
        return jsontext.dumps(value)
    needs_escapes = re.search(r'["\\]', value)
    if needs_escapes and "'" not in value and visible(value) == value:
        return f"'{value}'"
    return escape_invisible(jsontext.dumps(value))


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml(key)
