"""Wording pydantic's validation errors for the person who wrote the file."""

import re
from collections.abc import Mapping

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from parity.base import jsontext
from parity.base.errors import suggestion
from parity.base.yamltext import Location

_MAX_ERRORS = 10
_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


def describe_errors(error: ValidationError, source: str, lines: Mapping[Location, int]) -> list[str]:
    """Return a line for each of the first problems, in the form `file:line: key: problem.`"""
    details = error.errors(include_url=False)
    problems = [_describe_error(detail, source, lines) for detail in details[:_MAX_ERRORS]]
    if len(details) > _MAX_ERRORS:
        problems.append(f"... and {len(details) - _MAX_ERRORS} more.")
    return problems


def key_path(location: Location) -> str:
    """Spell a location as a path: `("model", 0, "a.b")` becomes `.model[0]["a.b"]`."""
    path = ""
    for part in location:
        if isinstance(part, str) and re.fullmatch(r"[A-Za-z_][\w-]*", part):
            path += f".{part}"
        else:
            path += f"[{jsontext.dumps(part)}]"
    return path


def _describe_error(detail: ErrorDetails, source: str, lines: Mapping[Location, int]) -> str:
    location = tuple(part for part in detail["loc"] if part != "[key]")
    if detail["type"] == "unknown_key":
        line = _nearest_line((*location, detail["ctx"]["key"]), lines)
    else:
        line = _nearest_line(location, lines)

    if detail["type"] == "missing":
        problem = f'the key "{location[-1]}" is missing'
        location = location[:-1]
    else:
        problem = _describe_problem(detail)

    position = source if line is None else f"{source}:{line}"
    path = key_path(location).removeprefix(".")
    message = ": ".join(part for part in (position, path, problem) if part)
    return message if problem.endswith((".", "?")) else message + "."


def _nearest_line(location: Location, lines: Mapping[Location, int]) -> int | None:
    """Return the line of `location`, or else that of the closest key or item that contains it."""
    for length in range(len(location), 0, -1):
        if location[:length] in lines:
            return lines[location[:length]]
    return None


def _describe_problem(detail: ErrorDetails) -> str:
    kind = detail["type"]
    given = detail["input"]
    if kind == "literal_error":
        expected = detail["ctx"]["expected"]
        if "'" not in expected:
            return f"expected the number {expected}, found {_describe_value(given)}"
        choices = re.findall(r"'([^']*)'", expected)
        return f"unknown value {_describe_value(given)}. {suggestion(str(given)[:100], choices)}"
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, found {_describe_value(given)}"
    if kind in ("value_error", "unknown_key"):
        return detail["msg"].removeprefix("Value error, ")
    requirement = detail["msg"].replace("Input should", "it should")
    return f"{requirement}, found {_describe_value(given)}"


def _describe_value(value: object) -> str:
    if isinstance(value, list):
        return "a list"
    if isinstance(value, dict):
        return "keys and values"
    if value is None:
        return "nothing"
    if isinstance(value, str):
        return jsontext.dumps(value[:60])
    return str(value)[:60]
