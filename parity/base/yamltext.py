"""Reading YAML 1.2 as plain data with the line of every key, and writing it as a person would.

An unquoted scalar stays text until the model says what it should be. So `prompt: 1.10` keeps its zero,
and `no` and `2026-01-01` are never anything but text.
"""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.printable_text import escape_invisible
from parity.base.storage import lookalike_hint

Location: TypeAlias = tuple[str | int, ...]

# Aliases multiply: a file of a few lines can stand for billions of values.
_MAX_VALUES = 500_000
_MAX_CHARACTERS = 100_000_000
_TOO_DEEP = f"it nests deeper than {jsontext.MAX_DEPTH} levels. Flatten it, or give the deep value as text"
_NUMBER = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_KEYWORDS = {
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    ".nan": float("nan"),
    ".inf": float("inf"),
    "-.inf": float("-inf"),
}
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z_](?:[\w ./-]*[\w.])?", re.ASCII)
# Some of these are only special in YAML 1.1, which editors may still read.
_RESERVED_WORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
# Text of several lines, or one long one, that a literal block holds unchanged and no editor would trim.
_FITS_A_BLOCK = re.compile(r"(?=.*\n.|.{70})(?!.* $)(?!.* \n)(?!.*\n\n\Z)(?=.*\n)\S.*", re.DOTALL)
_WIDTH = 111
_NEVER_INLINE = ("turns", "model", "terminal", "browser", "files", "services", "conversations")
_SPECIAL_NUMBERS = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}


class _Unquoted(str):
    """A scalar that may yet turn out to be a number or a boolean."""


def typed(value: Json) -> Json:
    """Give unquoted scalars their YAML types, for fields that take any JSON."""
    if isinstance(value, _Unquoted):
        text = str(value)
        if _NUMBER.fullmatch(text):
            return jsontext.number(text)
        return _KEYWORDS.get(text, text)
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return value


def parse(text: str, source: str) -> tuple[Json, dict[Location, int]]:
    """Return the document, and the line on which each key or list item starts."""
    # Imported here, since every file format needs this module and few commands read YAML.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        # A value takes at least two characters, so only a long text needs counting.
        if len(text) > 2 * _MAX_VALUES and _has_too_many_values(text):
            raise ParityError(
                f"{source}: it holds more than {_MAX_VALUES:,} values. Split it into several scenarios."
            )
        root = YAML(typ="safe", pure=True).compose(text)
        reader = _NodeReader(source)
        document = None if root is None else reader.read(root, ())
        return document, reader.lines
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, source) from None
    except ParityError:
        raise
    except (YAMLError, ValueError, AssertionError) as error:
        problem = str(error).splitlines()[0]
        raise ParityError(
            f"{source}: not valid YAML: {problem}. Save it as plain text, and check its syntax."
        ) from None
    except RecursionError:
        raise ParityError(f"{source}: {_TOO_DEEP}.") from None


def _syntax_error(error: Any, text: str, source: str) -> ParityError:
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    position = source
    hint = ""
    if error.problem_mark:
        line = error.problem_mark.line + 1
        position = f"{source}:{line}"
        hint = lookalike_hint(text, line)
    return ParityError(
        f"{position}: not valid YAML: {problem}.{hint}"
        " Fix that line, and quote any text that holds a colon or a brace."
    )


def _has_too_many_values(text: str) -> bool:
    """Count the values as a stream of events, so that a huge file is refused before it is all in memory.

    libyaml counts far faster than ruamel.yaml. It knows only YAML 1.1, so a text that it refuses may still
    be valid, and ruamel.yaml counts that one.
    """
    import yaml
    from ruamel.yaml import YAML

    try:
        return _exceeds_max_values(yaml.parse(text, Loader=yaml.CBaseLoader))
    except (yaml.YAMLError, UnicodeError):
        return _exceeds_max_values(YAML(typ="safe", pure=True).parse(text))


def _exceeds_max_values(events: Iterable[object]) -> bool:
    """Return whether a parser's events hold too many values. A key is not a value."""
    # For each open collection: whether a key comes next. None in a list.
    expects_key: list[bool | None] = [None]
    values = 0
    for event in events:
        # Both libraries give their event classes the same names.
        kind = type(event).__name__
        if kind in ("MappingEndEvent", "SequenceEndEvent"):
            expects_key.pop()
        elif kind in ("ScalarEvent", "AliasEvent", "MappingStartEvent", "SequenceStartEvent"):
            if not expects_key[-1]:
                values += 1
            if expects_key[-1] is not None:
                expects_key[-1] = not expects_key[-1]
            if kind == "MappingStartEvent":
                expects_key.append(True)
            elif kind == "SequenceStartEvent":
                expects_key.append(None)
            if values > _MAX_VALUES:
                return True
            # The parsers slow down with every open level.
            if len(expects_key) > 2 * jsontext.MAX_DEPTH:
                raise RecursionError
    return False


class _NodeReader:
    """Turns ruamel.yaml's nodes into plain data, and notes the line of each location."""

    def __init__(self, source: str) -> None:
        self.lines: dict[Location, int] = {}
        self._source = source
        self._values = 0
        self._characters = 0

    def read(self, node: Any, location: Location) -> Json:
        self.lines.setdefault(location, node.start_mark.line + 1)
        self._values += 1
        if self._values > _MAX_VALUES or self._characters > _MAX_CHARACTERS:
            raise self._error(
                node, f"its aliases expand past {_MAX_VALUES:,} values or 100 MB. Use fewer of them"
            )
        if len(location) > jsontext.MAX_DEPTH:
            raise self._error(node, _TOO_DEEP)
        tag = str(node.tag)
        if not tag.startswith("tag:yaml.org,2002:") or tag.endswith(":binary"):
            raise self._error(node, f'the tag "{tag}" is not supported. Quote the value if it is text')
        if node.id == "scalar":
            return self._read_scalar(node)
        if node.id == "mapping":
            return self._read_mapping(node, location)
        return [self.read(item, (*location, index)) for index, item in enumerate(node.value)]

    def _read_scalar(self, node: Any) -> Json:
        self._characters += len(node.value)
        if node.style or str(node.tag).endswith(":str"):
            return jsontext.join_surrogates(node.value)
        return None if str(node.tag).endswith(":null") else _Unquoted(node.value)

    def _read_mapping(self, node: Any, location: Location) -> dict[str, Json]:
        bases: list[dict[str, Json]] = []
        own: dict[str, Json] = {}
        for key, value in node.value:
            if key.id != "scalar":
                raise self._error(key, "a key must be text. Quote a value that starts with a brace")
            self._characters += len(key.value)
            if str(key.tag).endswith(":merge"):
                bases += self._read_merge(key, value, location)
            elif key.value in own:
                raise self._error(key, f'the key "{key.value}" is repeated. Remove one of the two')
            else:
                key_location = (*location, key.value)
                self.lines[key_location] = key.start_mark.line + 1
                own[key.value] = self.read(value, key_location)
        # The mapping's own keys win, and then those of the earlier bases.
        merged: dict[str, Json] = {}
        for base in reversed(bases):
            merged |= base
        return merged | own

    def _read_merge(self, key: Any, value: Any, location: Location) -> list[dict[str, Json]]:
        """Return the mappings that a `<<` key merges in."""
        given = self.read(value, location)
        bases = given if isinstance(given, list) else [given]
        if not all(isinstance(base, dict) for base in bases):
            raise self._error(key, "<< takes a mapping. Give it keys and values, or an alias of some")
        return bases

    def _error(self, node: Any, problem: str) -> ParityError:
        return ParityError(f"{self._source}:{node.start_mark.line + 1}: {problem}.")


def write(document: dict[str, Json], indent: str = "") -> str:
    """Return YAML as a person would type a scenario: a line for each key, file and step, or more if long."""
    return "".join(_write_entry(key, value, indent) for key, value in document.items())


def _write_entry(key: str, value: Json, indent: str) -> str:
    inner = indent + "  "
    label = f"{indent}{_write_inline(key)}:"
    # A key of more than 1,024 characters must be marked as one.
    if len(label) > 1000:
        label = f"{indent}? {_write_inline(key)}\n{indent}:"
    if isinstance(value, str) and _suits_a_block(value):
        return f"{label} {_write_block(value, inner)}"

    line = f"{label} {_write_inline(value)}\n"
    has_items = isinstance(value, dict | list) and len(value) > 0
    stays_inline = len(line) <= _WIDTH and key not in _NEVER_INLINE
    if not has_items or stays_inline:
        return line
    if isinstance(value, dict):
        return f"{label}\n{write(value, inner)}"
    items = "".join(_write_item(item, inner, is_turn=key == "turns") for item in value)
    return f"{label}\n{items}"


def _suits_a_block(text: str) -> bool:
    if not _FITS_A_BLOCK.fullmatch(text):
        return False
    # A block has no escapes, so it cannot show an invisible character.
    joined = text.replace("\n", "")
    return escape_invisible(joined) == joined


def _write_block(text: str, indent: str) -> str:
    lines = ["|" if text.endswith("\n") else "|-"]
    for line in text.removesuffix("\n").split("\n"):
        lines.append(indent + line if line else "")
    return "\n".join(lines) + "\n"


def _write_item(value: Json, indent: str, *, is_turn: bool) -> str:
    line = f"{indent}- {_write_inline(value)}\n"
    if not isinstance(value, dict) or not value:
        return line
    if is_turn or len(value) == 1 or len(line) > _WIDTH:
        entries = write(value, indent + "  ")
        return f"{indent}- {entries.lstrip()}"
    return line


def _write_inline(value: Json) -> str:
    if isinstance(value, dict):
        entries = [f"{_write_inline(key)}: {_write_inline(item)}" for key, item in value.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_write_inline, value)) + "]"
    if isinstance(value, str):
        if _NEEDS_NO_QUOTES.fullmatch(value) and value.lower() not in _RESERVED_WORDS:
            return value
        # Single quotes spare the reader the escapes of double quotes and backslashes.
        if re.search(r'["\\]', value) and "'" not in value and escape_invisible(value) == value:
            return f"'{value}'"
    text = jsontext.dumps(value)
    if text in _SPECIAL_NUMBERS:
        return _SPECIAL_NUMBERS[text]
    return escape_invisible(text)
