"""Where in a trace a finding is."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Self, TypeAlias

from parity.base import jsontext
from parity.base.userfile import Text, key_path

# A key, an index, or several indexes in a row.
Part: TypeAlias = str | int | range
_PART = re.compile(r'\[(\d+)(?::(\d+))?\]|\[("(?:[^"\\\0-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")\]|([^.\[]+)')


class Quoted(str):
    """A key that is written in quotes however plain it is, as a file's name is."""


class FindingPath(Text):
    """Make one with `of`. It reads as `tool_calls[0].args.path`, which is what waivers and results hold."""

    @classmethod
    def of(cls, *parts: Part) -> Self:
        path = cls("".join(map(_spelled, parts)).removeprefix("."))
        path.parts = parts
        return path

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """Only the path of a stored result has to be read from its text."""
        return tuple(_read(*found) for found in _PART.findall(self))

    def below(self, *parts: Part) -> Self:
        return self.of(*self.parts, *parts)

    def item(self, name: str) -> Part | None:
        """Which item of the list or table `name` it is in, if any."""
        return self.parts[1] if self.parts[:1] == (name,) and len(self.parts) > 1 else None

    @property
    def general(self) -> str:
        """Less its turn, indexes and quoted names, which are the scenario's."""
        parts = self.parts if self.item("turns") is None else self.parts[2:]
        return "".join("[*]" if text[0] == "[" else text for text in map(_spelled, parts)).removeprefix(".")

    @property
    def last_key(self) -> str:
        """The plain key that it ends on, indexes aside. Empty if there is none."""
        keys = [part for part in self.parts[1:] if not isinstance(part, int)]
        return str(keys[-1]) if keys and _spelled(keys[-1])[0] == "." else ""


def key_of(parts: Sequence[Part]) -> str | None:
    """Spell some parts of a path as a key, such as `args.items[0].count`. Return None for no parts."""
    return str(FindingPath.of(*parts)) or None


def _spelled(part: Part) -> str:
    if isinstance(part, range):
        return f"[{part.start}:{part.stop}]"
    return f"[{jsontext.dumps(part)}]" if isinstance(part, Quoted) else key_path((part,))


def _read(start: str, stop: str, quoted: str, key: str) -> Part:
    if start:
        return range(int(start), int(stop)) if stop else int(start)
    return Quoted(jsontext.loads(quoted)) if quoted else key
