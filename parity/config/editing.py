"""Changing `parity.toml`, and leaving the rest of the file as it is.

tomlkit edits one table of the file at a time. Given a whole file, it would gather a list of tables in one
place, away from their comments. A change is kept only if the whole file then reads as it should.
"""

import tomllib
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from parity.base import Json
from parity.base.printable_text import visible
from parity.base.storage import write_atomically
from parity.base.tomltext import spelled, table, toml
from parity.config.project import ProjectFolder

_Document = dict[str, Json]
_BOM = "\ufeff"


@dataclass
class _Section:
    """A table of the file from its heading on, or the keys ahead of the first heading."""

    text: str
    # The blank lines and comments that follow it, which belong to the next table.
    trailer: str


class ConfigEditor:
    def __init__(self, project: ProjectFolder) -> None:
        self._path = project.path.resolve()
        text = self._path.read_bytes().decode()
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._is_crlf = text.count("\r\n") == text.count("\n") > 0
        self._text = text.removeprefix(_BOM)
        if self._is_crlf:
            self._text = self._text.replace("\r\n", "\n")

    def table_of(self, agent: str) -> str:
        """Return the name of an agent's table. `NAME@VERSION` has that of `NAME`, unless it has its own."""
        if agent in (_parsed(self._text) or {}).get("agents", {}):
            return agent
        return agent.partition("@")[0]

    def append(self, key: str, entries: _Document, lines: list[str]) -> bool:
        """Add `entries`, which `lines` spell as a table, to the list `key`. Return whether that worked."""
        return self.extend(key, [entries], lines)

    def extend(self, key: str, tables: list[_Document], lines: list[str]) -> bool:
        """Add several tables, which `lines` spell, to the list `key`. Return whether that worked."""
        expected = self._document()
        expected[key] = [*expected.get(key, []), *_as_read(tables)]
        gap = "\n" if self._text.endswith("\n") else "\n\n"
        if self._keep_if_right(self._text + gap + "\n".join(lines) + "\n", expected):
            return True
        # A list that is written inline cannot be added to with a table.
        for document in self._editing_each_section(expected):
            for entries in tables if key in document else ():
                document[key].append(tomlkit.value(toml(entries)))
        return self._document() == expected

    def assign(self, keys: Sequence[str], value: Json) -> bool:
        """Set a key, and return whether that worked."""
        expected = self._document()
        parent = expected
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
        parent[keys[-1]] = _as_read(value)
        for document in self._editing_each_section(expected):
            missing = list(keys)
            while len(missing) > 1 and missing[0] in document:
                document = document[missing.pop(0)]
            # The first key names a kind of table, so the section must have more than that.
            if len(missing) < len(keys) - 1:
                with suppress(TOMLKitError):
                    _set(document, missing, value)
        return self._document() == expected

    def replace_keys(self, key: str, index: int, old_keys: Sequence[str], entries: _Document) -> bool:
        """Put `entries` in the place of some keys, in one table of a list. Return whether that worked."""
        expected = self._document()
        old = expected[key][index]
        expected[key][index] = {name: old[name] for name in old if name not in old_keys} | _as_read(entries)
        for document in self._editing_each_section(expected, holding=old[old_keys[0]]):
            for each in document.get(key, []):
                if all(each.get(name) == old[name] for name in old_keys):
                    for name in old_keys:
                        del each[name]
                    for name, value in entries.items():
                        _set(each, [name], value)
                    break
        return self._document() == expected

    def save(self) -> None:
        text = self._text.replace("\n", "\r\n") if self._is_crlf else self._text
        mode = self._path.stat().st_mode
        write_atomically(self._path, self._bom + text)
        self._path.chmod(mode)

    def _document(self) -> _Document:
        return _parsed(self._text) or {}

    def _editing_each_section(self, expected: _Document, holding: str = "") -> Iterator[Json]:
        """Yield one section after another to be edited, until the file reads as `expected`."""
        sections = _sections(self._text)
        for section in sections:
            if holding not in section.text:
                continue
            original = section.text
            document = tomlkit.parse(original)
            yield document
            section.text = tomlkit.dumps(document)
            if section.text != original:
                text = "".join(each.text + each.trailer for each in sections)
                if self._keep_if_right(text, expected):
                    return
            section.text = original

    def _keep_if_right(self, text: str, expected: _Document) -> bool:
        is_right = _parsed(text) == expected
        if is_right:
            self._text = text
        return is_right


def waiver_lines(entries: _Document, comment: str) -> list[str]:
    return [f"# {visible(comment)}", *table("[[waivers]]", entries)]


def _set(parent: MutableMapping[Json, Json], keys: list[str], value: Json) -> None:
    if isinstance(parent, InlineTable):
        for key in reversed(keys[1:]):
            value = {key: value}
        parent[keys[0]] = tomlkit.value(toml(value))
    else:
        parent[tomlkit.key(keys) if keys[1:] else keys[0]] = tomlkit.value(spelled(value))


def _sections(text: str) -> list[_Section]:
    sections = []
    lines: list[str] = []
    for line in text.removesuffix("\n").split("\n"):
        # Within a list or a long string, a line may also start with a bracket.
        if line.lstrip().startswith("[") and _parsed("".join(lines)) is not None:
            sections.append(_section(lines))
            lines = []
        lines.append(line + "\n")
    return [*sections, _section(lines)]


def _section(lines: list[str]) -> _Section:
    end = len(lines)
    while end and lines[end - 1].strip()[:1] in ("", "#") and _parsed("".join(lines[: end - 1])) is not None:
        end -= 1
    return _Section("".join(lines[:end]), "".join(lines[end:]))


def _as_read(value: Json) -> Json:
    return tomllib.loads(f"value = {toml(value)}", parse_float=str)["value"]


def _parsed(text: str) -> _Document | None:
    try:
        # Floats stay text, since NaN is not equal to itself.
        return tomllib.loads(text, parse_float=str)
    except ValueError:
        return None
