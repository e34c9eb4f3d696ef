"""The path of a finding, which says where in a trace the finding is."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Self, TypeAlias

from parity.base import jsontext
from parity.base.validation import StrSubclass
from parity.base.validation_errors import key_path

# A key, an index, or several indexes in a row.
Part: TypeAlias = str | int | range
_PART = re.compile(r'\[(\d+)(?::(\d+))?\]|\[("(?:[^"\\\0-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")\]|([^.\[]+)')


class Quoted(str):
    """A key that is written in quotes however plain it is, as a file's name is."""


class FindingPath(StrSubclass):
    """A path such as `tool_calls[0].args.path`, as waivers and results hold it. Make one with `of`."""

    @classmethod
    def of(cls, *parts: Part) -> Self:
        text = "".join(map(_format_part, parts))
        path = cls(text.removeprefix("."))
        path.parts = parts
        return path

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """The keys and indexes. `of` sets them, so only the path of a stored result is parsed."""
        return tuple(_parse_part(*groups) for groups in _PART.findall(self))

    def below(self, *parts: Part) -> Self:
        """Return this path with more parts at its end."""
        return self.of(*self.parts, *parts)

    def item(self, name: str) -> Part | None:
        """Return the index or key that follows `name`, or None if the path does not start with `name`."""
        if len(self.parts) > 1 and self.parts[0] == name:
            return self.parts[1]
        return None

    @property
    def general(self) -> str:
        """The path without its turn, and with `[*]` for the indexes and quoted names of one scenario."""
        parts = self.parts if self.item("turns") is None else self.parts[2:]
        texts = ["[*]" if text.startswith("[") else text for text in map(_format_part, parts)]
        return "".join(texts).removeprefix(".")

    @property
    def last_key(self) -> str:
        """The plain key that the path ends on, ignoring indexes. Empty if there is none."""
        keys = [part for part in self.parts[1:] if not isinstance(part, int)]
        if keys and _format_part(keys[-1]).startswith("."):
            return str(keys[-1])
        return ""


def key_of(parts: Sequence[Part]) -> str | None:
    """Spell some parts of a path as a key, such as `args.items[0].count`. Return None for no parts."""
    return str(FindingPath.of(*parts)) or None


def _format_part(part: Part) -> str:
    if isinstance(part, range):
        return f"[{part.start}:{part.stop}]"
    if isinstance(part, Quoted):
        return f"[{jsontext.dumps(part)}]"
    return key_path((part,))


def _parse_part(start: str, stop: str, quoted: str, key: str) -> Part:
    """Return the part that the four groups of a match of `_PART` stand for."""
    if stop:
        return range(int(start), int(stop))
    if start:
        return int(start)
    if quoted:
        return Quoted(jsontext.loads(quoted))
    return key
