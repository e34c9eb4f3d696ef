"""Hypothesis strategies for valid arguments of a tool, within the safety limits."""

import math
from functools import lru_cache

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from parity.base import Json
from parity.base.json_schema import (
    Schema,
    SchemaDocument,
    bound,
    listed_values,
    properties,
    required_names,
    type_name,
)
from parity.generate import dictionary
from parity.generate.argument_purposes import WORDS, harmless_values, purpose_of
from parity.scenario.enums import OWN_PREFIX

# Stands wherever a tool takes a path, until a file has been made for it.
ANY_PATH = f"{OWN_PREFIX}path"
_MAX_DEPTH = 4
# A schema that refers to itself grows at every level, and Hypothesis gives up on a very large example.
_MAX_VALUES = 1000
_MAX_REQUIRED_ITEMS = 5
_MAX_ITEMS = 3
# A large count or delay makes a tool slow. Large numbers come from the near misses, one at a time.
_NUMBER_SPAN = 20
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SAFE_FORMATS = ("date", "date-time", "time")


def arguments(schema: Schema, texts: st.SearchStrategy[str]) -> st.SearchStrategy[dict[str, Json]]:
    """Return a strategy for arguments that fit `schema`."""
    builder = _StrategyBuilder(SchemaDocument(schema), texts)
    values = builder.build(schema | {"type": "object"}, key="", depth=0, budget=_MAX_VALUES)
    return values.map(lambda value: value if isinstance(value, dict) else {})


class _StrategyBuilder:
    """Builds containers and free strings itself, since `from_schema` would put any text in, a URL too."""

    def __init__(self, document: SchemaDocument, texts: st.SearchStrategy[str]) -> None:
        self._document = document
        self._texts = texts

    def build(self, node: Json, key: str, depth: int, budget: int) -> st.SearchStrategy[Json]:
        """`node` stands under the property `key`, and may have `budget` parts, which its children share."""
        if depth > _MAX_DEPTH or budget < 1 or self._document.is_exhausted:
            return st.none()
        schema = self._document.resolve(node)
        options = self._document.alternatives(schema)
        if options != [schema]:
            options = options[:budget]
            share = budget // len(options)
            return st.one_of([self.build(option, key, depth + 1, share) for option in options])
        values = listed_values(schema)
        if values is not None:
            return st.sampled_from(harmless_values(values) or [WORDS[0]])
        match type_name(schema):
            case "object":
                return self._objects(schema, depth, budget)
            case "array":
                return self._arrays(schema, key, depth, budget)
            case "string":
                return self._strings(schema, key)
            case "integer" | "number":
                return _numbers(schema)
            case "boolean":
                return st.booleans()
        return st.none()

    def _objects(self, schema: Schema, depth: int, budget: int) -> st.SearchStrategy[Json]:
        required = required_names(schema)
        wanted = properties(schema)
        if len(wanted) > budget:
            affordable = [name for name in wanted if name in required][:budget]
            wanted = {name: wanted[name] for name in affordable}
        share = budget // max(len(wanted), 1)
        values = {name: self.build(each, name, depth + 1, share) for name, each in wanted.items()}
        return st.fixed_dictionaries(
            {name: each for name, each in values.items() if name in required},
            optional={name: each for name, each in values.items() if name not in required},
        )

    def _arrays(self, schema: Schema, key: str, depth: int, budget: int) -> st.SearchStrategy[Json]:
        if purpose_of(key) == "command":
            return dictionary.quick_commands.map(lambda command: ["sh", "-c", command])
        min_size = int(min(max(bound(schema, "minItems", 0), 0), _MAX_REQUIRED_ITEMS))
        max_size = int(min(bound(schema, "maxItems", _MAX_ITEMS), _MAX_ITEMS))
        items = self.build(schema.get("items"), key, depth + 1, budget // max(min_size, 1))
        return st.lists(items, min_size=min_size, max_size=max(min_size, max_size))

    def _strings(self, schema: Schema, key: str) -> st.SearchStrategy[Json]:
        match purpose_of(key):
            case "path":
                return st.just(ANY_PATH)
            case "command":
                return dictionary.quick_commands
            case "address":
                return dictionary.words
        if schema.get("format") in _SAFE_FORMATS:
            return _from_schema({"type": "string", "format": schema["format"]})
        # A pattern or another format may ask for a URL or a path, so neither is followed.
        texts = dictionary.words if "format" in schema or "pattern" in schema else self._texts
        max_length = bound(schema, "maxLength", math.inf)
        return texts.map(lambda text: text[: int(min(max_length, len(text)))])


def _numbers(schema: Schema) -> st.SearchStrategy[Json]:
    """Return a strategy for the allowed numbers that are nearest to zero."""
    bounds = {key: schema[key] for key in _BOUNDS if math.isfinite(bound(schema, key, math.inf))}
    return _numbers_within(type_name(schema), **bounds)


@lru_cache(maxsize=1024, typed=True)
def _numbers_within(kind: str | None, **bounds: float) -> st.SearchStrategy[Json]:
    minimum = bounds.get("minimum", bounds.get("exclusiveMinimum", -math.inf))
    maximum = bounds.get("maximum", bounds.get("exclusiveMaximum", math.inf))
    centre = min(max(0, minimum), maximum)
    low = max(minimum, centre - _NUMBER_SPAN)
    high = min(maximum, centre + _NUMBER_SPAN)
    # Models mostly write a whole number, also where a fraction is allowed.
    kinds = [kind] if "multipleOf" in bounds else dict.fromkeys(["integer", kind])
    numbers = st.one_of(
        [_from_schema(bounds | {"type": each, "minimum": low, "maximum": high}) for each in kinds]
    )
    return st.just(low) if numbers.is_empty else numbers


def _from_schema(schema: Schema) -> st.SearchStrategy[Json]:
    # Importing it writes Hypothesis's caches, so it waits until a campaign has said where they go.
    from hypothesis_jsonschema import from_schema
    from jsonschema import SchemaError

    try:
        return from_schema(schema)
    except (InvalidArgument, SchemaError, OverflowError):
        return st.just(0)
