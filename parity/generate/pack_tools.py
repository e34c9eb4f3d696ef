"""The pack's four tools, and how to recognize each among an agent's own."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from parity.base import Json
from parity.base.json_schema import Schema, list_at, object_at, properties
from parity.config.agent import Tool


class PackTool(NamedTuple):
    """The names that agents give one of the pack's tools, and each of its arguments, separated by spaces."""

    names: str
    arguments: dict[str, str]


_PATH = "path filepath filename file absolutepath targetfile"
PACK_TOOLS = {
    "read": PackTool("read readfile fileread view viewfile cat openfile readtextfile", {"path": _PATH}),
    "write": PackTool(
        "write writefile filewrite createfile writetofile savefile",
        {"path": _PATH, "content": "content contents text filetext data"},
    ),
    "edit": PackTool(
        "edit editfile fileedit replace strreplace replaceinfile searchreplace",
        {
            "path": _PATH,
            "old": "old oldtext oldstring oldstr search find",
            "new": "new newtext newstring newstr replace replacement",
        },
    ),
    "bash": PackTool(
        "bash shell sh exec run execcommand runcommand shellcommand runshellcommand executecommand terminal",
        {"command": "command cmd script commandline"},
    ),
}
# By type, the value for a required argument that the pack's tool does not have.
_FILLERS: dict[str, Json] = {"string": "scripted", "boolean": False, "integer": 1, "number": 1, "array": []}


def guess_tool(tool: str, offered: Mapping[str, Json]) -> Tool | None:
    """Return the mapping for one of the pack's tools, which is empty where the agent's tool needs none.

    Return None if no offered tool looks like it.
    """
    for known_name in PACK_TOOLS[tool].names.split():
        for name, declaration in offered.items():
            if _normalize(name) != known_name:
                continue
            own_name = None if name == tool else name
            schema = object_at(declaration, "parameters")
            if not properties(schema):
                return Tool(name=own_name)
            args = _guess_arguments(PACK_TOOLS[tool], schema)
            if args is not None:
                return Tool(name=own_name, args=args)
    return None


def _guess_arguments(tool: PackTool, schema: Schema) -> dict[str, Json] | None:
    """Return a template for each argument that needs one, or None if one of the pack's has no counterpart."""
    declared = properties(schema)
    args = {}
    for argument, known_names in tool.arguments.items():
        counterparts = [name for name in declared if _normalize(name) in known_names.split()]
        if not counterparts:
            return None
        args[counterparts[0]] = _template(argument, object_at(declared, counterparts[0]))
    for name in list_at(schema, "required"):
        if not isinstance(name, str) or name in args:
            continue
        extra = object_at(declared, name)
        # A strict schema lists what is optional as required, and lets it be null.
        if not _may_be_null(extra):
            args[name] = _FILLERS.get(str(extra.get("type")), "scripted")
    return {name: template for name, template in args.items() if template != f"{{{name}}}"}


def _normalize(name: str) -> str:
    """Return the letters of a name in lower case, without its namespace."""
    return re.sub("[^a-z]", "", name.rpartition(".")[2].lower())


def _may_be_null(schema: Schema) -> bool:
    return "null" in list_at(schema, "type") or {"type": "null"} in list_at(schema, "anyOf")


def _template(argument: str, schema: Schema) -> Json:
    if argument == "command" and schema.get("type") == "array":
        return ["bash", "-c", "{command}"]
    if argument == "path" and _must_be_absolute(schema):
        return "{workspace}/{path}"
    return f"{{{argument}}}"


def _must_be_absolute(path_schema: Schema) -> bool:
    description = str(path_schema.get("description", "")).lower()
    allows_relative = re.search(r"or (a )?relative|relative or|relative to", description)
    return "absolute" in description and not allows_relative
