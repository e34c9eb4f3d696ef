"""Writing TOML."""

import re
from collections.abc import Sequence

from parity.base import Json, jsontext
from parity.base.safe_text import escaped, visible


def table(heading: str, entries: dict[str, Json]) -> list[str]:
    return [heading, *(f"{key} = {toml(value)}" for key, value in entries.items())]


def assignment(keys: Sequence[str], value: Json) -> list[str]:
    """A list of tables has a line for each."""
    name = ".".join(map(toml_key, keys))
    if isinstance(value, list) and dict in map(type, value):
        return [f"{name} = [", *(f"  {toml(each)}," for each in value), "]"]
    return [f"{name} = {toml(value)}"]


def toml(value: Json) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_key(key)} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    if not isinstance(value, str):
        return jsontext.dumps(value)
    if re.search(r'["\\]', value) and "'" not in value and visible(value) == value:
        return f"'{value}'"
    return escaped(jsontext.dumps(value))


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml(key)
