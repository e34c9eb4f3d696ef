"""Reads the tools that a request declares into neutral form."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from parity.base import Json
from parity.model.conversation import BadRequest
from parity.model.dialects.json_fields import expect_string, get_string, merged, without

# A tool's name, and the rest of its declaration.
NamedTool: TypeAlias = tuple[str, Json]


def read_tool(declaration: dict[str, Json], schema_key: str = "parameters") -> NamedTool:
    """Read a flat declaration. A provider's built-in tool is named by its type."""
    name = expect_string(declaration.get("name") or declaration.get("type"), "name")
    if not name:
        raise BadRequest("A tool has no name.")
    rest = without(declaration, "name", "description", schema_key)
    if rest.get("type") == "function":
        del rest["type"]
    if rest.get("strict") is False:
        del rest["strict"]
    description = get_string(declaration, "description")
    return name, {"description": description, "parameters": declaration.get(schema_key) or {}, **rest}


def read_nested_tool(declaration: dict[str, Json]) -> NamedTool:
    """Read a declaration of the form `{"type": "function", "function": {...}}`."""
    kind = declaration.get("type") or "function"
    nested = declaration.get(kind) or {}
    return read_tool(merged(without(declaration, kind), nested))


def tools_by_name(tools: Iterable[NamedTool]) -> dict[str, Json]:
    """Return the tools as a table. A name that is declared again, differently, is kept as `name#2`."""
    table: dict[str, Json] = {}
    times = Counter[str]()
    for name, declaration in tools:
        key = name
        count = 1
        while key in table and table[key] != declaration:
            count += 1
            key = f"{name}#{count}"
        table.setdefault(key, declaration)
        times[key] += 1
    for key, count in times.items():
        if count > 1:
            table[key] = table[key] | {"times_declared": count}
    return table
