"""Reads the fields of a JSON request, and raises `BadRequest` for a field of the wrong type."""

import re

from parity.base import Json
from parity.model.conversation import BadRequest

# What the dialects raise on JSON of an unexpected shape, since they index into it without checking.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)
_WORD_BOUNDARY_IN_CAMEL_CASE = re.compile("(?<=[a-z0-9])(?=[A-Z])")


def expect_string(value: Json, name: str) -> str:
    """Return `value`, which must be a string. None gives ""."""
    if value is not None and not isinstance(value, str):
        raise BadRequest(f'"{name}" must be a string.')
    return value or ""


def expect_array(value: Json, name: str) -> list[Json]:
    """Return `value`, which must be an array. None gives []."""
    if value is not None and not isinstance(value, list):
        raise BadRequest(f'"{name}" must be an array.')
    return value or []


def get_string(document: dict[str, Json], key: str) -> str:
    return expect_string(document.get(key), key)


def get_array(document: dict[str, Json], key: str) -> list[Json]:
    return expect_array(document.get(key), key)


def get_bool(document: dict[str, Json], key: str, *, default: bool = False) -> bool:
    value = document.get(key)
    if value is None:
        return default
    if not isinstance(value, bool):
        raise BadRequest(f'"{key}" must be true or false.')
    return value


def without(document: dict[str, Json], *keys: str) -> dict[str, Json]:
    """Return a copy of `document` without `keys`, nulls, and a cache mark, which is read apart."""
    fields = {key: value for key, value in document.items() if value is not None and key not in keys}
    if isinstance(fields.get("cache_control"), dict):
        del fields["cache_control"]
    return fields


def merged(first: dict[str, Json], second: dict[str, Json]) -> dict[str, Json]:
    """Return the fields of both. Where they have one key with two values, the first's key gains a `+`."""
    fields = dict(second)
    for key, value in first.items():
        while fields.get(key, value) != value:
            key += "+"
        fields[key] = value
    return fields


def snake_keys(document: dict[str, Json]) -> dict[str, Json]:
    """Return `without(document)` with its keys in snake_case. Deeper keys may be the agent's, and stay."""
    return {
        _WORD_BOUNDARY_IN_CAMEL_CASE.sub("_", key).lower(): value for key, value in without(document).items()
    }
