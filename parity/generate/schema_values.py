"""One plain value that fits a JSON Schema: for a call's arguments, an answer, or a service's reply.

`ValueMaker` walks the schema, and its two subclasses choose the values. Users' baselines hold those values,
so a change to any choice fails agents that have not changed.
"""

import math
import re
from abc import ABC, abstractmethod
from contextlib import suppress

from parity.base import Json
from parity.base.json_schema import (
    Schema,
    SchemaDocument,
    SchemaError,
    bound,
    list_at,
    listed_values,
    properties,
    required_names,
    type_name,
)
from parity.base.value_extraction import parsed_if_json
from parity.generate.argument_purposes import harmless_values, purpose_of, split_name
from parity.generate.pattern_values import matching_text

_MAX_VALUES = 20_000


class ValueMaker(ABC):
    """Makes one value. It counts the parts that it makes, so each value needs a maker of its own."""

    _BOOLEAN: bool

    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        # How many parts were begun before the one that is being made.
        self._made = -1

    def make(self, node: Json, key: str = "", depth: int = 0) -> Json:
        """Return a value for the schema `node`, which stands under the property `key`."""
        self._made += 1
        schema, depth = self._narrow(node, depth)
        given = self._given_values(schema)
        if given:
            return given[0]
        if self._made > _MAX_VALUES:
            return None
        match self._type(schema, depth):
            case "object":
                wanted = self._properties(schema, depth)
                return {name: self.make(each, name, depth + 1) for name, each in wanted.items()}
            case "array":
                return self._array(schema, key, depth)
            case "string":
                return self._string(schema, key)
            case "integer" | "number":
                return self._number(schema)
            case "boolean":
                return self._BOOLEAN
        return None

    def _array(self, schema: Schema, key: str, depth: int) -> list[Json]:
        return [self.make(each, key, depth + 1) for each in self._items(schema, depth)]

    @abstractmethod
    def _narrow(self, node: Json, depth: int) -> tuple[Schema, int]:
        """Resolve `node` and choose among its alternatives. Return that schema and its depth."""

    @abstractmethod
    def _given_values(self, schema: Schema) -> list[Json]:
        """Return the usable values that the schema itself holds, the best first."""

    @abstractmethod
    def _type(self, schema: Schema, depth: int) -> str:
        """Return the type of value to make."""

    @abstractmethod
    def _properties(self, schema: Schema, depth: int) -> Schema:
        """Return the schema of each property to make."""

    @abstractmethod
    def _items(self, schema: Schema, depth: int) -> list[Json]:
        """Return the schema of each item to make."""

    @abstractmethod
    def _string(self, schema: Schema, key: str) -> str: ...

    @abstractmethod
    def _number(self, schema: Schema) -> Json: ...


class AdaptationDocument(SchemaDocument):
    """Follows only the references that the first release did, so that adapted steps stay as recorded.

    That is at most four in a row, with each key taken literally, and without the keywords beside `$ref`.
    """

    def _follow(self, node: Json) -> Schema:
        for _ in range(4):
            reference = node.get("$ref") if isinstance(node, dict) else None
            if not isinstance(reference, str):
                break
            if not reference.startswith("#"):
                raise SchemaError(f'"{reference}" is no path within this file')
            _, slash, keys = reference.partition("/")
            node = self.lookup_by_keys("#" + slash + keys.replace("~", "~0"))
        return node if isinstance(node, dict) else {}


class ModelValues(ValueMaker):
    """What the scripted model sends: a tool's arguments, or a structured answer.

    An agent acts on these, so they hold no URL, no path but `path`, and none of the schema's examples.
    """

    _BOOLEAN = False
    _FORMATS = {
        "date": "2020-01-02",
        "date-time": "2020-01-02T03:04:05Z",
        "time": "03:04:05Z",
        "uuid": "6ba7b810-9dad-51d1-80b4-00c04fd430c8",
        "email": "ada@tides.example",
    }
    # Past this depth, null and empty arrays are the way out of a schema that refers to itself.
    _SHALLOW = 4
    _MAX_DEPTH = 8
    _MAX_ITEMS = 20
    _MAX_LENGTH = 10_000
    _MAX_PADDING = 1_000_000

    def __init__(self, root: Json, text: str, variant: int = 0, path: str | None = None) -> None:
        """`text` goes into each free string, and `variant` makes numbers and enums differ between calls.

        `path` is given for a tool, whose arguments may name a file or be run.
        """
        super().__init__(AdaptationDocument(root))
        self._text = text
        self._variant = variant
        self._path = path
        self._padding = 0

    def _narrow(self, node: Json, depth: int) -> tuple[Schema, int]:
        while depth <= self._MAX_DEPTH and not self._document.is_exhausted:
            schema = self._document.resolve(node)
            options = self._document.alternatives(schema)
            if options == [schema]:
                return schema, depth
            wants_null = depth > self._SHALLOW
            preferred = [option for option in options if (type_name(option) == "null") == wants_null]
            node = (preferred or options)[0]
            depth += 1
        return {"type": "null"}, depth

    def _given_values(self, schema: Schema) -> list[Json]:
        values = listed_values(schema)
        if values is None:
            return []
        if self._path:
            values = harmless_values(values)
        if not values:
            return [None]
        return [values[self._variant % len(values)]]

    def _type(self, schema: Schema, depth: int) -> str:
        return type_name(schema)

    def _properties(self, schema: Schema, depth: int) -> Schema:
        # An answer gets all. A tool's optional arguments may change what it does, so they are left out.
        has_required_arguments = self._path and list_at(schema, "required")
        if depth == 0 and not has_required_arguments:
            return properties(schema)
        required = required_names(schema)
        return {name: each for name, each in properties(schema).items() if name in required}

    def _items(self, schema: Schema, depth: int) -> list[Json]:
        needed = min(bound(schema, "minItems", 0), self._MAX_ITEMS)
        wanted = 1 if depth <= self._SHALLOW else 0
        return [schema.get("items")] * int(max(needed, wanted))

    def _string(self, schema: Schema, key: str) -> str:
        if self._path:
            match purpose_of(key):
                case "path":
                    return "." if re.search("(?i)dir|folder|cwd", key) else self._path
                case "command":
                    return "true"
                case "address":
                    return "alpha"
            if "expression" in split_name(key):
                return f"2 * 3 + {self._variant + 1}"
        formatted = self._FORMATS.get(str(schema.get("format")))
        if formatted:
            return formatted
        min_length = min(bound(schema, "minLength", 0), self._MAX_LENGTH, self._MAX_PADDING - self._padding)
        text = self._text.ljust(int(min_length), "a")
        self._padding += len(text) - len(self._text)
        return text[: int(bound(schema, "maxLength", len(text)))]

    def _number(self, schema: Schema) -> Json:
        """Count up from the first multiple above zero, or above the lower bound."""
        step = bound(schema, "multipleOf", 0) or 1
        low = max(bound(schema, "minimum", -math.inf), bound(schema, "exclusiveMinimum", -math.inf))
        high = min(bound(schema, "maximum", math.inf), bound(schema, "exclusiveMaximum", math.inf))
        start = max(low, min(0, high - 2 * step))
        if math.isfinite(start / step):
            first = math.floor(start / step) + 1
            for value in ((first + self._variant) * step, first * step):
                if value < high or value == schema.get("maximum"):
                    return value
        if math.isinf(low):
            return high
        if type_name(schema) == "integer" or low == high or math.isinf(high):
            return low
        return (low + high) / 2


class ReplyValues(ValueMaker):
    """What a service that is described by an OpenAPI file replies: its examples, or else rich plain values.

    The file is the user's, so a fault in it is raised: as `SchemaError`, or as whatever a keyword of the
    wrong type leads to.
    """

    _BOOLEAN = True
    _FORMATS = {
        "date": "2020-01-01",
        "date-time": "2020-01-01T00:00:00Z",
        "time": "00:00:00Z",
        "email": "user@example.com",
        "uri": "https://example.com/",
        "url": "https://example.com/",
        "hostname": "example.com",
        "ipv4": "192.0.2.1",
        "ipv6": "2001:db8::1",
        "duration": "PT1S",
        "int64": "1",
        "decimal": "1",
        "uuid": "00000000-0000-0000-0000-000000000000",
        "byte": "dGV4dA==",
    }
    # Past these only what is required is made, since the schemas of large APIs all refer to one another.
    _OPTIONAL_DEPTH = 4
    _OPTIONAL_VALUES = 2000
    _MAX_DEPTH = 20
    _MAX_LENGTH = 1000

    def _narrow(self, node: Json, depth: int) -> tuple[Schema, int]:
        return self._document.flatten(node), depth

    def _array(self, schema: Schema, key: str, depth: int) -> list[Json]:
        items = super()._array(schema, key, depth)
        if not schema.get("uniqueItems") or "prefixItems" in schema:
            return items
        return [
            self._other(item, schema.get("items"), index) if index else item
            for index, item in enumerate(items)
        ]

    def _other(self, value: Json, node: Json, count: int) -> Json:
        """Return the `count`-th value after `value` that fits the schema too, or `value` if none is known."""
        schema = self._document.flatten(node)
        allowed = listed_values(schema)
        if allowed is not None:
            return [value, *(each for each in allowed if each != value)][count % len(allowed or [value])]
        if isinstance(value, dict):
            others = (
                {name: self._other(each, properties(schema).get(name), count)} for name, each in value.items()
            )
            return next((value | other for other in others if value | other != value), value)
        if isinstance(value, list):
            return [self._other(each, schema.get("items"), count) for each in value]
        if isinstance(value, bool):
            return not value
        if isinstance(value, str):
            return _next_text(value, count, schema)
        if value is None:
            return None
        step = schema.get("multipleOf", 1) * count
        high, excludes_high = _limit(schema, "maximum", "exclusiveMaximum", math.inf)
        return (
            value - step if value + step > high or (excludes_high and value + step == high) else value + step
        )

    def _given_values(self, schema: Schema) -> list[Json]:
        allowed = list_at(schema, "enum")
        examples = [schema.get("example"), *list_at(schema, "examples")]
        for value in (schema.get("const"), *examples, schema.get("default"), *allowed):
            if value is not None and (value in allowed or not allowed):
                return [parse_example(value, schema)]
        return []

    def _type(self, schema: Schema, depth: int) -> str:
        types = schema.get("type", "array" if "items" in schema else "object")
        # Null is what ends a chain of required objects.
        is_nullable_object = "object" in types and (schema.get("nullable") or "null" in types)
        if depth > self._MAX_DEPTH or (is_nullable_object and not self._makes_optional(depth)):
            return "null"
        if isinstance(types, str):
            return types
        return next((name for name in types if name != "null"), "null")

    def _properties(self, schema: Schema, depth: int) -> Schema:
        required = list_at(schema, "required")
        declared = schema.get("properties", {})
        undeclared = {name: schema.get("additionalProperties") for name in required if name not in declared}
        wanted = declared | undeclared
        if not self._makes_optional(depth):
            required_set = set(required)
            wanted = {name: each for name, each in wanted.items() if name in required_set}
        resolve = self._document.resolve_strictly
        return {name: each for name, each in wanted.items() if not resolve(each).get("writeOnly")}

    def _items(self, schema: Schema, depth: int) -> list[Json]:
        wanted = 1 if self._makes_optional(depth) else 0
        max_items = min(schema.get("maxItems", self._MAX_LENGTH), self._MAX_LENGTH)
        length = min(max(schema.get("minItems", 0), wanted), max_items)
        prefix = list_at(schema, "prefixItems")
        rest: list[Json] = [schema.get("items")] * (length - len(prefix))
        return prefix + rest

    def _string(self, schema: Schema, key: str) -> str:
        formatted = self._FORMATS.get(schema.get("format", ""))
        if formatted:
            return formatted
        min_length = min(schema.get("minLength", 0), self._MAX_LENGTH)
        max_length = schema.get("maxLength", self._MAX_LENGTH)
        if schema.get("pattern"):
            text = matching_text(schema["pattern"], min_length, max_length, limit=self._MAX_LENGTH)
            if text is not None:
                return text
        return "text".ljust(min_length, "x")[:max_length]

    def _number(self, schema: Schema) -> Json:
        """Return the allowed number that is nearest to 1."""
        step = schema.get("multipleOf", 1)
        low, excludes_low = _limit(schema, "minimum", "exclusiveMinimum", -math.inf)
        high, excludes_high = _limit(schema, "maximum", "exclusiveMaximum", math.inf)
        nearest = math.floor(min(max(1, low), high) / step)
        for multiple in (nearest, nearest + 1, nearest - 1):
            value = step * multiple
            is_excluded = (excludes_low and value == low) or (excludes_high and value == high)
            if low <= value <= high and not is_excluded:
                return value
        return (low + high) / 2

    def _makes_optional(self, depth: int) -> bool:
        return depth < self._OPTIONAL_DEPTH and self._made < self._OPTIONAL_VALUES


def parse_example(example: Json, schema: Schema) -> Json:
    """Return an example as the value that is meant, since an object's is often JSON in a string."""
    if isinstance(example, str) and "string" not in schema.get("type", ""):
        return parsed_if_json(example)
    return example


def _next_text(text: str, count: int, schema: Schema) -> str:
    """Count a text's last number up, which keeps its format, or else change its first letter."""

    def counted_up(digits: re.Match[str]) -> str:
        return str(int(digits[0]) + count).zfill(len(digits[0]))

    options = [re.sub(r"\d{1,9}(?=\D*$)", counted_up, text, count=1)]
    if text and not schema.get("format", "").startswith("ur"):
        options += [
            chr(ord(text[0]) + step) + text[1:] for step in (count, -count) if ord(text[0]) + step > ord(" ")
        ]
    options.append(f"{text}{count}")
    fitting = (each for each in options if each != text and len(each) <= schema.get("maxLength", math.inf))
    with suppress(re.error):
        return next((each for each in fitting if re.search(schema.get("pattern", ""), each)), text)
    return text


def _limit(schema: Schema, keyword: str, exclusive_keyword: str, default: float) -> tuple[Json, bool]:
    """Return a bound, and whether it is exclusive. That is a flag in OpenAPI 3.0, and a bound in 3.1."""
    exclusive = schema.get(exclusive_keyword, False)
    if isinstance(exclusive, bool):
        return schema.get(keyword, default), exclusive
    return exclusive, True
