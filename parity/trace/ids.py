"""Numbered placeholders, which hide what an id is and keep which ids are the same."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from parity.base import Json, jsontext
from parity.trace.placeholders import ALWAYS, unnumbered

T = TypeVar("T")
_NUMBERED = re.compile(rf"<(UUID|ULID|TEMP):(\d{{1,9}})( {ALWAYS}\w+)?>")


class Ids:
    """Numbers the ids of one trace in the order they are first seen."""

    def __init__(self) -> None:
        self._placeholders: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def placeholder(self, kind: str, value: str) -> str:
        known = self._placeholders[kind]
        key = value if kind == "TEMP" else value.lower().replace("-", "")
        return known.setdefault(key, f"<{kind}:{len(known) + 1}>")

    def adopt(self, text: str) -> str:
        """Number anew the placeholders that `text` already has."""
        return _NUMBERED.sub(self._adopted, text) if "<" in text else text

    def placeholders(self) -> set[str]:
        return {name for known in self._placeholders.values() for name in known.values()}

    def digests(self) -> dict[str, str]:
        """Of what each placeholder hides."""
        kinds = self._placeholders.values()
        return {name: jsontext.digest(value)[:12] for known in kinds for value, name in known.items()}

    def _adopted(self, found: re.Match[str]) -> str:
        kind, number, always = found.groups("")
        known = self._placeholders[kind]
        name = known.setdefault(f"<{number}>", f"<{kind}:{len(known) + 1}>")
        return f"{name[:-1]}{always}>" if always else name


def without_collisions(entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    """A dict that keeps every entry, even where masking gave two of them the same key."""
    result: dict[str, T] = {}
    copies: dict[str, int] = {}
    for key, value in entries:
        unique = key
        while unique in result:
            copies[key] = copies.get(key, 1) + 1
            unique = f"{key} ({copies[key]})"
        result[unique] = value
    return result


def keys_in_order(mapping: dict[str, Json]) -> list[str]:
    """Sorted, but not by the ids in them, which are random."""

    def rank(key: str) -> tuple[str, str, int, str]:
        if "<" not in key:
            return key, "", 0, ""
        return unnumbered(key), unnumbered(jsontext.canonical(mapping[key])), len(key), key

    return sorted(mapping, key=rank)
