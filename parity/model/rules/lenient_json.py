"""Reads JSON of any shape without raising. A value of the wrong type counts as empty."""

from collections.abc import Iterator
from typing import TypeAlias

from parity.base import Json

# The place of an object in the request, such as `messages[3]`, and that object.
Located: TypeAlias = tuple[str, dict[str, Json]]


def as_dict(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def as_str(value: Json) -> str:
    return value if isinstance(value, str) else ""


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def locate(value: Json, place: str) -> list[Located]:
    """Return each object of the list at `place`, with its own place."""
    return [(f"{place}[{index}]", as_dict(each)) for index, each in enumerate(as_list(value))]


def subschemas(schema: Json) -> Iterator[dict[str, Json]]:
    """Yield a JSON schema and every schema that is nested in it."""
    stack = [schema]
    while stack:
        current = stack.pop()
        if not isinstance(current, dict):
            continue
        yield current
        stack.append(current.get("items"))
        for key in ("properties", "$defs", "definitions"):
            stack += as_dict(current.get(key)).values()
        for key in ("anyOf", "any_of", "oneOf", "allOf"):
            stack += as_list(current.get(key))
