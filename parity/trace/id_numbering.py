"""Numbered placeholders, which hide what an id is and keep which ids are the same."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from parity.base import Json, jsontext
from parity.trace.placeholders import ALWAYS, unnumbered

T = TypeVar("T")
_NUMBERED = re.compile(rf"<(UUID|ULID|TEMP):(\d{{1,9}})( {ALWAYS}\w+)?>")


class IdNumbering:
    """Numbers the ids of one trace in the order they are first seen."""

    def __init__(self) -> None:
        # By kind, and then by the hidden value.
        self._placeholders: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def placeholder(self, kind: str, value: str) -> str:
        """Return the numbered placeholder of `value`. Case and dashes do not count in a UUID or ULID."""
        known = self._placeholders[kind]
        key = value if kind == "TEMP" else value.lower().replace("-", "")
        return known.setdefault(key, f"<{kind}:{len(known) + 1}>")

    def adopt(self, text: str) -> str:
        """Return `text` with the placeholders that it already has numbered anew, in this trace's order."""
        return _NUMBERED.sub(self._renumber, text) if "<" in text else text

    def placeholders(self) -> set[str]:
        return {name for known in self._placeholders.values() for name in known.values()}

    def digests(self) -> dict[str, str]:
        """Return, for each placeholder, a digest of the value that it hides."""
        digests = {}
        for known in self._placeholders.values():
            for value, name in known.items():
                digests[name] = jsontext.digest(value)[:12]
        return digests

    def _renumber(self, match: re.Match[str]) -> str:
        kind, number, always = match.groups("")
        known = self._placeholders[kind]
        # The old number stands in for the value, which is no longer known.
        name = known.setdefault(f"<{number}>", f"<{kind}:{len(known) + 1}>")
        return f"{name[:-1]}{always}>" if always else name


def without_collisions(entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Return a dict with every entry. Where masking gave two the same key, the second becomes `key (2)`."""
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
    """Return the keys sorted, but not by the numbers of the ids in them, which are random."""

    def sort_key(key: str) -> tuple[str, str, int, str]:
        if "<" not in key:
            return key, "", 0, ""
        return unnumbered(key), unnumbered(jsontext.canonical(mapping[key])), len(key), key

    return sorted(mapping, key=sort_key)
