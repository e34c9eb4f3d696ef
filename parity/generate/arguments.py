"""Valid arguments for a tool's JSON Schema, within the safety limits."""

import math
from collections.abc import Callable

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from parity.base import Json
from parity.generate import dictionary
from parity.generate.callable_tools import (
    LEAVES_WORKSPACE,
    MAX_DEPTH,
    WORDS,
    alternatives,
    properties,
    purpose,
    resolved,
)

# A large count or delay makes a tool slow. Large numbers come from the near misses, one at a time.
_SMALL = 20
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SAFE_FORMATS = ("date", "date-time", "time")


def arguments(
    schema: dict[str, Json], texts: st.SearchStrategy[str], path: Callable[[], str]
) -> st.SearchStrategy[dict[str, Json]]:
    """`path` names a file of the workspace."""
    return (
        _Walker(schema, texts, path)
        .value(schema | {"type": "object"}, "", 0)
        .map(lambda value: value if isinstance(value, dict) else {})
    )


class _Walker:
    """Containers and free strings are ours, because `from_schema` would put any text into them, a URL too."""

    def __init__(self, root: Json, texts: st.SearchStrategy[str], path: Callable[[], str]) -> None:
        self._root, self._texts, self._path = root, texts, path

    def value(self, schema: Json, key: str, depth: int) -> st.SearchStrategy[Json]:
        options = alternatives(schema := resolved(schema, self._root), self._root)
        if depth > MAX_DEPTH:
            return st.none()
        if options != [schema]:
            return st.one_of([self.value(option, key, depth + 1) for option in options])
        if "const" in schema or isinstance(schema.get("enum"), list):
            choices = [schema["const"]] if "const" in schema else schema["enum"]
            safe = [each for each in choices if not LEAVES_WORKSPACE.search(str(each))]
            return st.sampled_from(safe or [WORDS[0]])
        kind = schema.get("type", "object" if properties(schema) else "string")
        if kind == "object":
            needed = schema["required"] if isinstance(schema.get("required"), list) else []
            inner = {name: self.value(each, name, depth + 1) for name, each in properties(schema).items()}
            optional = {name: each for name, each in inner.items() if name not in needed}
            return st.fixed_dictionaries({n: s for n, s in inner.items() if n in needed}, optional=optional)
        if kind == "array":
            if purpose(key) == "command":
                return dictionary.quick_commands.map(lambda command: ["sh", "-c", command])
            least = min(schema["minItems"], 5) if type(schema.get("minItems")) is int else 0
            most = 1 if schema.get("maxItems") == 1 else 3
            return st.lists(
                self.value(schema.get("items"), key, depth + 1), min_size=least, max_size=max(least, most)
            )
        return self._string(schema, key) if kind == "string" else _scalar(kind, schema)

    def _string(self, schema: dict[str, Json], key: str) -> st.SearchStrategy[Json]:
        if purpose(key) != "text":
            by_purpose = {
                "path": st.builds(self._path),
                "command": dictionary.quick_commands,
                "address": dictionary.words,
            }
            return by_purpose[purpose(key)]
        if schema.get("format") in _SAFE_FORMATS:
            return _from_schema({"type": "string", "format": schema["format"]})
        most = schema["maxLength"] if type(schema.get("maxLength")) is int else None
        # A pattern may ask for a URL or a path, so it is not followed.
        return (dictionary.words if {"format", "pattern"} & schema.keys() else self._texts).map(
            lambda t: t[:most]
        )


def _scalar(kind: Json, schema: dict[str, Json]) -> st.SearchStrategy[Json]:
    if kind not in ("integer", "number", "boolean"):
        return st.none()
    bounds = {key: schema[key] for key in _BOUNDS if type(schema.get(key)) in (int, float)}
    least = bounds.get("minimum", bounds.get("exclusiveMinimum", -math.inf))
    most = bounds.get("maximum", bounds.get("exclusiveMaximum", math.inf))
    centre = min(max(0, least), most)
    low, high = max(least, centre - _SMALL), min(most, centre + _SMALL)
    strategy = _from_schema(bounds | {"type": kind, "minimum": low, "maximum": high})
    return st.just(low) if strategy.is_empty else strategy


def _from_schema(schema: dict[str, Json]) -> st.SearchStrategy[Json]:
    # Importing it writes Hypothesis's caches, so it waits until a campaign has said where they go.
    from hypothesis_jsonschema import from_schema
    from jsonschema import SchemaError

    try:
        return from_schema(schema)
    except (InvalidArgument, SchemaError):
        return st.just(0)
