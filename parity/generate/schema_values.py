"""One plain value that fits a JSON Schema. It holds no URL, and no path but the one that it is given."""

import math
import re
from dataclasses import dataclass

from parity.base import Json
from parity.generate.callable_tools import (
    LEAVES_WORKSPACE,
    MAX_DEPTH,
    alternatives,
    properties,
    purpose,
    resolved,
)

_FORMATS = {
    "date": "2020-01-02",
    "date-time": "2020-01-02T03:04:05Z",
    "time": "03:04:05Z",
    "uuid": "6ba7b810-9dad-51d1-80b4-00c04fd430c8",
    "email": "ada@tides.example",
}


@dataclass(frozen=True)
class Sampler:
    root: Json
    # For each free string.
    text: str
    # Tells one sample from the next, where there is no free string to do so.
    number: int = 0
    # Given for a tool, whose arguments may name a file or be run.
    path: str | None = None

    def sample(self, schema: Json, key: str = "", depth: int = 0) -> Json:
        options = alternatives(schema := resolved(schema, self.root), self.root)
        if depth > 2 * MAX_DEPTH:
            return None
        if options != [schema]:
            # Past some depth, null is the way out of a schema that refers to itself.
            wanted = min(options, key=lambda each: (_kind(each) == "null") != (depth > MAX_DEPTH))
            return self.sample(wanted, key, depth + 1)
        if "const" in schema or isinstance(schema.get("enum"), list):
            choices = [schema["const"]] if "const" in schema else schema["enum"]
            safe = [each for each in choices if not (self.path and LEAVES_WORKSPACE.search(str(each)))]
            return safe[self.number % len(safe)] if safe else None
        match _kind(schema):
            case "object":
                return {name: self.sample(each, name, depth + 1) for name, each in self._keys(schema, depth)}
            case "array":
                count = max(min(_bound(schema, "minItems", 0), 20), depth <= MAX_DEPTH)
                return [self.sample(schema.get("items"), key, depth + 1) for _ in range(int(count))]
            case "string":
                return self._string(schema, key)
            case "integer" | "number":
                return self._number(schema)
            case "boolean":
                return False
        return None

    def _keys(self, schema: dict[str, Json], depth: int) -> list[tuple[str, Json]]:
        """An answer gets all. A tool's optional arguments may change what it does, so they are left out."""
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        takes_all = not depth and not (self.path and required)
        return [(name, each) for name, each in properties(schema).items() if takes_all or name in required]

    def _string(self, schema: dict[str, Json], key: str) -> str:
        if self.path and purpose(key) != "text":
            path = "." if re.search("(?i)dir|folder|cwd", key) else self.path
            return {"path": path, "command": "true"}.get(purpose(key), "alpha")
        if (known := _FORMATS.get(str(schema.get("format")))) is not None:
            return known
        text = self.text.ljust(int(min(_bound(schema, "minLength", 0), 10_000)), "a")
        return text[: int(min(_bound(schema, "maxLength", len(text)), len(text)))]

    def _number(self, schema: dict[str, Json]) -> float:
        step = _bound(schema, "multipleOf", 0) or 1
        low = max(_bound(schema, "minimum", -math.inf), _bound(schema, "exclusiveMinimum", -math.inf))
        high = min(_bound(schema, "maximum", math.inf), _bound(schema, "exclusiveMaximum", math.inf))
        first = math.floor(max(low, min(0, high - 2 * step)) / step) + 1
        for value in ((first + self.number) * step, first * step):
            if value < high or value == schema.get("maximum"):
                return value
        return low if _kind(schema) == "integer" or low == high else (low + high) / 2


def _kind(schema: dict[str, Json]) -> str:
    # Gemini's own form of schema spells types in capitals.
    return str(schema.get("type", "object" if properties(schema) else "string")).lower()


def _bound(schema: dict[str, Json], key: str, default: float) -> float:
    value = schema.get(key)
    return (
        value
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e18
        else default
    )
