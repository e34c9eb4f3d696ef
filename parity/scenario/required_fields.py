"""Fills in the fields that a provider's type requires and a step leaves out."""

from parity.base import Json
from parity.scenario.provider_schemas import ObjectType, Shape

# Where an enum has one of these, it is the usual case: all went well, and the agent has nothing to run.
_PREFERRED_VALUES = ("completed", "server", "assistant", "web_search")
_BASE64 = "cGFyaXR5"
# The texts that a client parses further, by their key.
_TEXTS = {
    "arguments": "{}",
    "url": "https://example.com/",
    "bytes": _BASE64,
    "data": _BASE64,
    "redactedContent": _BASE64,
    "deadline": "2026-01-01T00:00:00Z",
    "current_time": "2026-01-01T00:00:00Z",
}
_SCALARS: dict[str, Json] = {"integer": 0, "number": 0, "boolean": False, "any": {}}


def with_required_fields(given: dict[str, Json], kind: ObjectType, ids: dict[str, Json]) -> dict[str, Json]:
    """Return an object with what it lacks, at any depth. `ids` has values for keys of the object itself."""
    filled = {}
    for key, value in given.items():
        filled[key] = _completed(value, kind.fields[key]) if key in kind.fields else value
    required = kind.required
    if kind.has_one_field and not given:
        required = list(kind.fields)[:1]
    for key in required:
        if key not in filled:
            filled[key] = ids[key] if key in ids else _plain_value(kind.fields[key], key)
    return filled


def _completed(value: Json, shape: Shape) -> Json:
    if "any" in shape.scalars:
        return value
    if isinstance(value, list) and shape.item:
        return [_completed(item, shape.item) for item in value]
    if isinstance(value, dict) and shape.objects and not shape.map_value:
        return with_required_fields(value, _meant_type(value, shape), {})
    return value


def _meant_type(given: dict[str, Json], shape: Shape) -> ObjectType:
    """Return the member of a union that has the given type, or else most of the keys and is no error."""
    tag = given.get("type")
    variants = shape.variants()
    if isinstance(tag, str) and tag in variants:
        return variants[tag]
    return min(shape.objects, key=lambda kind: (len(given.keys() - kind.fields.keys()), _is_error(kind)))


def _is_error(kind: ObjectType) -> bool:
    return "error" in kind.name.lower()


def _plain_value(shape: Shape, key: str) -> Json:
    if shape.values:
        preferred = [value for value in _PREFERRED_VALUES if value in shape.values]
        return preferred[0] if preferred else min(shape.values)
    if "string" in shape.scalars:
        return _TEXTS.get(key, "parity")
    if shape.item:
        return []
    if shape.objects:
        return with_required_fields({}, _meant_type({}, shape), {})
    if shape.map_value:
        return {}
    return next((value for name, value in _SCALARS.items() if name in shape.scalars), None)
