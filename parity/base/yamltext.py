"""YAML 1.2 to plain data, with the line of every key.

An unquoted scalar stays text until the model says what it should be. So `prompt: 1.10` keeps its zero,
and `no` and `2026-01-01` are never anything but text.
"""

import re
from contextlib import suppress
from typing import Any, TypeAlias

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.safe_text import escaped
from parity.base.storage import lookalike_hint

Location: TypeAlias = tuple[str | int, ...]

# Aliases multiply: a file of a few lines can stand for billions of values.
_MAX_VALUES = 500_000
_MAX_CHARACTERS = 100_000_000
_NUMBER = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_WORDS = {
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    ".nan": float("nan"),
    ".inf": float("inf"),
    "-.inf": float("-inf"),
}
_BARE = re.compile(r"[A-Za-z_](?:[\w ./-]*[\w.])?", re.ASCII)
# Some are only special in YAML 1.1, which editors may still read.
_NOT_BARE = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
# Several lines that a block holds as they are, and that an editor would not trim.
_LITERAL = re.compile(r"(?=.*\n.|.{70})(?!.* $)(?!.* \n)(?!.*\n\n\Z)(?=.*\n)\S.*", re.DOTALL)
_WIDTH = 111
_ALWAYS_IN_LINES = ("turns", "model", "terminal", "browser", "files", "services", "conversations")
_SPECIAL_NUMBERS = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}


class _Unquoted(str):
    """A scalar that may yet turn out to be a number or a boolean."""


def typed(value: Json) -> Json:
    """Give unquoted scalars their YAML types, for fields that take any JSON."""
    if isinstance(value, _Unquoted):
        return jsontext.number(str(value)) if _NUMBER.fullmatch(value) else _WORDS.get(value, str(value))
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return value


def parse(text: str, source: str) -> tuple[Json, dict[Location, int]]:
    """The document, and the line on which each key or list item starts."""
    # Here, since every file format needs this module and few commands read YAML.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    reader = _NodeReader(source)
    # A value takes two characters at the least.
    if len(text) > 2 * _MAX_VALUES and _has_too_many_values(text):
        raise reader.too_many()
    try:
        yaml = YAML(typ="safe", pure=True)
        # Called for each node as it is parsed, so a long file is given up before all of it is in memory.
        yaml.resolver.descend_resolver = reader.count_parsed
        root = yaml.compose(text)
        return (None if root is None else reader.read(root, ())), reader.lines
    except MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hint = lookalike_hint(text, error.problem_mark.line + 1) if error.problem_mark else ""
        raise ParityError(
            f"{source}{line}: not valid YAML: {problem}.{hint}"
            " Mend that line, and quote any text that holds a colon or a brace."
        ) from None
    except ParityError:
        raise
    except (YAMLError, ValueError, AssertionError) as error:
        raise ParityError(
            f"{source}: not valid YAML: {str(error).splitlines()[0]}."
            " Save it as plain text, and check its syntax."
        ) from None
    except RecursionError:
        raise ParityError(
            f"{source}: it nests deeper than {jsontext.MAX_DEPTH} levels."
            " Flatten it, or give the deep value as text."
        ) from None


def _has_too_many_values(text: str) -> bool:
    """libyaml counts far sooner than ruamel reads. It knows only YAML 1.1, so its errors are not ours."""
    import yaml

    # For each open collection: whether a key comes next. None in a list.
    expects_key: list[bool | None] = [None]
    values = 0
    with suppress(yaml.YAMLError, UnicodeError):
        for kind in map(type, iter(yaml.CBaseLoader(text).get_event, None)):
            if kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                expects_key.pop()
            elif issubclass(kind, yaml.NodeEvent):
                values += not expects_key[-1]
                if expects_key[-1] is not None:
                    expects_key[-1] = not expects_key[-1]
                if kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                    expects_key.append(True if kind is yaml.MappingStartEvent else None)
                if values > _MAX_VALUES or len(expects_key) > 2 * jsontext.MAX_DEPTH:
                    break
    return values > _MAX_VALUES


class _NodeReader:
    def __init__(self, source: str) -> None:
        self.lines: dict[Location, int] = {}
        self._source = source
        self._parsed = 0
        self._values = 0
        self._characters = 0

    def count_parsed(self, parent: Any, index: Any) -> None:
        # A key has no index, and is not a value.
        if index is not None:
            self._parsed += 1
        if self._parsed > _MAX_VALUES:
            raise self.too_many()

    def too_many(self) -> ParityError:
        return ParityError(
            f"{self._source}: it holds more than {_MAX_VALUES:,} values. Split it into several scenarios."
        )

    def read(self, node: Any, location: Location) -> Json:
        self.lines.setdefault(location, node.start_mark.line + 1)
        self._values += 1
        if self._values > _MAX_VALUES or self._characters > _MAX_CHARACTERS:
            raise self._error(
                node, f"its aliases expand past {_MAX_VALUES:,} values or 100 MB. Use fewer of them"
            )
        if len(location) > jsontext.MAX_DEPTH:
            raise self._error(
                node,
                f"it nests deeper than {jsontext.MAX_DEPTH} levels"
                ". Flatten it, or give the deep value as text",
            )
        if not str(node.tag).startswith("tag:yaml.org,2002:") or str(node.tag).endswith(":binary"):
            raise self._error(node, f'the tag "{node.tag}" is not supported. Quote the value if it is text')
        if node.id == "scalar":
            return self._scalar(node)
        if node.id == "mapping":
            return self._mapping(node, location)
        return [self.read(item, (*location, index)) for index, item in enumerate(node.value)]

    def _scalar(self, node: Any) -> Json:
        self._characters += len(node.value)
        if node.style or str(node.tag).endswith(":str"):
            return jsontext.join_surrogates(node.value)
        return None if str(node.tag).endswith(":null") else _Unquoted(node.value)

    def _mapping(self, node: Any, location: Location) -> dict[str, Json]:
        merged: list[dict[str, Json]] = []
        own: dict[str, Json] = {}
        for key, value in node.value:
            if key.id != "scalar":
                raise self._error(key, "a key must be text. Quote a value that starts with a brace")
            self._characters += len(key.value)
            if str(key.tag).endswith(":merge"):
                bases = self.read(value, location)
                for base in bases if isinstance(bases, list) else [bases]:
                    if not isinstance(base, dict):
                        raise self._error(
                            key, "<< takes a mapping. Give it keys and values, or an alias of some"
                        )
                    merged.append(base)
            elif key.value in own:
                raise self._error(key, f'the key "{key.value}" is repeated. Remove one of the two')
            else:
                self.lines[(*location, key.value)] = key.start_mark.line + 1
                own[key.value] = self.read(value, (*location, key.value))
        return {key: value for base in [*reversed(merged), own] for key, value in base.items()}

    def _error(self, node: Any, problem: str) -> ParityError:
        return ParityError(f"{self._source}:{node.start_mark.line + 1}: {problem}.")


def write(document: dict[str, Json], indent: str = "") -> str:
    """YAML as a person would type a scenario: a line for each key, file and step, or more for long ones."""
    return "".join(_entry(key, value, indent) for key, value in document.items())


def _entry(key: str, value: Json, indent: str) -> str:
    start, inner = f"{indent}{_flow(key)}:", indent + "  "
    # A key of more than 1,024 characters must be marked as one.
    start = f"{indent}? {_flow(key)}\n{indent}:" if len(start) > 1000 else start
    if (
        isinstance(value, str)
        and _LITERAL.fullmatch(value)
        and escaped(value.replace("\n", "")) == value.replace("\n", "")
    ):
        lines = "".join(f"{inner}{line}\n" if line else "\n" for line in value.removesuffix("\n").split("\n"))
        return f"{start} |{'' if value.endswith(chr(10)) else '-'}\n{lines}"
    line = f"{start} {_flow(value)}\n"
    if not (value and isinstance(value, dict | list)) or (
        len(line) <= _WIDTH and key not in _ALWAYS_IN_LINES
    ):
        return line
    if isinstance(value, dict):
        return f"{start}\n{write(value, inner)}"
    return f"{start}\n" + "".join(_item(each, inner, is_turn=key == "turns") for each in value)


def _item(value: Json, indent: str, *, is_turn: bool) -> str:
    line = f"{indent}- {_flow(value)}\n"
    if isinstance(value, dict) and value and (is_turn or len(value) == 1 or len(line) > _WIDTH):
        return f"{indent}- {write(value, indent + '  ').lstrip()}"
    return line


def _flow(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _BARE.fullmatch(value) and value.lower() not in _NOT_BARE:
        return value
    if isinstance(value, str) and re.search(r'["\\]', value) and "'" not in value and escaped(value) == value:
        return f"'{value}'"
    text = jsontext.dumps(value)
    return _SPECIAL_NUMBERS.get(text) or escaped(text)
