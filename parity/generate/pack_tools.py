"""The pack's four tools, and how to know each among an agent's own."""

import re

from parity.base import Json
from parity.config.agent import Tool

_PATH = "path filepath filename file absolutepath targetfile"
# For each of the pack's tools: names that agents give it, and names they give its arguments.
PACK_TOOLS = {
    "read": ("read readfile fileread view viewfile cat openfile readtextfile", {"path": _PATH}),
    "write": (
        "write writefile filewrite createfile writetofile savefile",
        {"path": _PATH, "content": "content contents text filetext data"},
    ),
    "edit": (
        "edit editfile fileedit replace strreplace replaceinfile searchreplace",
        {
            "path": _PATH,
            "old": "old oldtext oldstring oldstr search find",
            "new": "new newtext newstring newstr replace replacement",
        },
    ),
    "bash": (
        "bash shell sh exec run execcommand runcommand shellcommand runshellcommand executecommand terminal",
        {"command": "command cmd script commandline"},
    ),
}
_BLANKS: dict[str, Json] = {"string": "scripted", "boolean": False, "integer": 1, "number": 1, "array": []}


def guess_tool(tool: str, offered: dict[str, Json]) -> Tool | None:
    """The mapping for one of the pack's tools. An empty one where the agent's tool needs none."""
    names, arguments = PACK_TOOLS[tool][0].split(), PACK_TOOLS[tool][1]
    for name in [each for known in names for each in offered if _bare(each) == known]:
        schema = _member(offered[name], "parameters")
        properties = _member(schema, "properties")
        found = {
            ours: next((p for p in properties if _bare(p) in theirs.split()), None)
            for ours, theirs in arguments.items()
        }
        if not properties:
            return Tool(name=name if name != tool else None)
        if None in found.values():
            continue
        args = {theirs: _template(ours, properties[theirs]) for ours, theirs in found.items() if theirs}
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        for extra in (each for each in required if isinstance(each, str) and each not in args):
            # A strict schema lists what is optional as required, and lets it be null.
            if not _may_be_null(wanted := _member(properties, extra)):
                args[extra] = _BLANKS.get(str(wanted.get("type")), "scripted")
        args = {key: value for key, value in args.items() if value != f"{{{key}}}"}
        return Tool(name=name if name != tool else None, args=args)
    return None


def _bare(name: str) -> str:
    return re.sub("[^a-z]", "", name.rpartition(".")[2].lower())


def _member(value: Json, key: str) -> dict[str, Json]:
    member = value.get(key) if isinstance(value, dict) else None
    return member if isinstance(member, dict) else {}


def _may_be_null(schema: dict[str, Json]) -> bool:
    kinds, choices = schema.get("type"), schema.get("anyOf")
    return (isinstance(kinds, list) and "null" in kinds) or (
        isinstance(choices, list) and {"type": "null"} in choices
    )


def _template(argument: str, schema: Json) -> Json:
    schema = schema if isinstance(schema, dict) else {}
    if argument == "command" and schema.get("type") == "array":
        return ["bash", "-c", "{command}"]
    about = str(schema.get("description", "")).lower()
    only_absolute = "absolute" in about and not re.search(r"or (a )?relative|relative or|relative to", about)
    return "{workspace}/{path}" if argument == "path" and only_absolute else f"{{{argument}}}"
