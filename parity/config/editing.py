"""Changing `parity.toml`, and leaving every other byte as it is.

Each way to write a change is tried, and one is taken only if the file then reads as it should.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.safe_text import visible
from parity.base.storage import shown, write_atomically
from parity.base.tomltext import assignment, table, toml
from parity.config.project import ProjectFolder

_Document = dict[str, Json]
# No value that is replaced has more lines.
_LONGEST_VALUE = 100


class ConfigEditor:
    def __init__(self, project: ProjectFolder) -> None:
        self._path = project.path.resolve()
        self._text = self._path.read_bytes().decode("utf-8", "surrogateescape")
        self._end = "\r\n" if "\r\n" in self._text else "\n"

    def table_of(self, agent: str) -> str:
        """`NAME@VERSION` has the table of `NAME`, unless it has one of its own."""
        return agent if agent in (_parsed(self._text) or {}).get("agents", {}) else agent.partition("@")[0]

    def append(self, key: str, entries: _Document, lines: list[str]) -> bool:
        """Add `entries`, which `lines` spell as a table, to the list `key`. Returns whether it could."""
        old, end = self._text, self._end
        texts = [old + end * (1 if old.endswith("\n") else 2) + end.join(lines) + end]
        # A list that is written inline cannot be added to with a table.
        inline = re.finditer(rf"""(?m)^\ufeff?[ \t]*["']?{key}["']?[ \t]*=[ \t]*\[""", old)
        texts += [f"{old[: at.end()]}{end}  {toml(entries)},{old[at.end() :]}" for at in inline]
        return self._take(
            texts,
            lambda before, after: entries in after.get(key, []) and before | {key: 0} == after | {key: 0},
        )

    def assign(self, keys: Sequence[str], value: Json) -> bool:
        """Returns whether it could, which it cannot inside an inline table."""
        read = tomllib.loads(f"value = {toml(value)}", parse_float=str)["value"]
        return self._take(
            self._assigning(keys, value), lambda before, after: _with(before, keys, read) == after
        )

    def save(self) -> None:
        mode = self._path.stat().st_mode
        write_atomically(self._path, self._text.encode("utf-8", "surrogateescape"))
        self._path.chmod(mode)

    def _assigning(self, keys: Sequence[str], value: Json) -> Iterator[str]:
        """With the key in place of an old one or at the end of a table, under each of its dotted names."""
        lines = re.findall(r".*\n", self._text + self._end * (not self._text.endswith("\n")))
        spans = [
            (at, at + count)
            for at, line in enumerate(lines)
            if keys[-1] in line.partition("=")[0]
            for count in range(1, min(_LONGEST_VALUE, len(lines) - at) + 1)
        ]
        filled = [at + 1 for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
        followers = [lines[at - 1].lstrip() for at in filled[1:]]
        spans += [(at, at) for at, line in zip(filled, [*followers, "["], strict=True) if line[0] == "["]
        for start, stop in spans:
            for first in range(len(keys)):
                new = [line + self._end for line in assignment(keys[first:], value)]
                yield "".join([*lines[:start], *new, *lines[stop:]])

    def _take(self, texts: Iterable[str], is_right: Callable[[_Document, _Document], bool]) -> bool:
        before = _parsed(self._text)
        for text in texts:
            if before and (after := _parsed(text)) and is_right(before, after):
                self._text = text
                return True
        return False


def waiver_lines(entries: _Document, comment: str) -> list[str]:
    return [f"# {visible(comment)}", *table("[[waivers]]", entries)]


def add_waiver(project: ProjectFolder, entries: _Document, comment: str) -> None:
    file, lines = ConfigEditor(project), waiver_lines(entries, comment)
    if not file.append("waivers", entries, lines):
        raise ParityError(
            "\n".join([f"{shown(project.path)}: parity could not add this waiver. Add it by hand:", *lines])
        )
    file.save()


def _with(document: _Document, keys: Sequence[str], value: Json) -> _Document:
    return document | {keys[0]: _with(document.get(keys[0], {}), keys[1:], value) if keys[1:] else value}


def _parsed(text: str) -> _Document | None:
    try:
        # As text, since NaN is not equal to itself.
        return tomllib.loads(text.removeprefix("\ufeff"), parse_float=str)
    except ValueError:
        return None
