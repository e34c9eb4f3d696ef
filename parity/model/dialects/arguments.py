"""Converts a call's arguments between neutral JSON text and the form that each dialect carries."""

import json

from parity.base import Json, jsontext


def as_text(value: Json) -> str:
    """Read a field that should be text. Some agents send an object all the same, which becomes JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else jsontext.dumps(value)


def object_as_text(value: Json) -> str:
    """Read arguments from a dialect that carries them as an object, and may leave out an empty one."""
    return jsontext.dumps({} if value is None else value)


def freeform_as_text(value: Json) -> str:
    """Read the plain-text input of a custom tool as the one argument `input`, as a scenario writes it."""
    return jsontext.dumps({"input": value})


def as_freeform(text: str) -> str:
    """Return the input for a custom tool: the lone argument `input`, or else the text unchanged."""
    try:
        value = jsontext.loads(text)
    except ValueError:
        return text
    if isinstance(value, dict) and len(value) == 1 and isinstance(value.get("input"), str):
        return str(value["input"])
    return text


def as_object(text: str) -> Json:
    """Return arguments for a dialect that needs an object. Invalid JSON is wrapped to keep the body valid."""
    if not text.strip():
        return {}
    try:
        # Not jsontext.loads: a repeated key is legal here, and NaN is not.
        json.loads(text, parse_int=str, parse_constant=_reject_constant)
    except (ValueError, RecursionError):
        return {"INVALID_JSON": text}
    return jsontext.Verbatim(text)


def _reject_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
