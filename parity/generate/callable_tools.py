"""Which of an agent's tools may be called, and what each argument is for."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from parity.base import Json
from parity.base.patterns import PLACEHOLDER
from parity.config.agent import Tool
from parity.generate.pack_tools import PACK_TOOLS, guess_tool
from parity.model.mapping import ToolMap

Purpose = Literal["path", "command", "address", "text"]
MAX_DEPTH = 4
# Plain words are harmless whatever a tool takes them for.
WORDS = ("alpha", "bravo", "delta", "omega", "maple", "otter")
LEAVES_WORKSPACE = re.compile(r"://|\.\.|^[/~\\]|^www\.")

# Not a matter of safety: a tool with such a word in its name makes a poor stand-in for a plain one.
_TAKING_OVER = (
    "shell bash sh exec execute run command cmd script spawn process pid kill signal terminal eval install "
    "git docker sleep wait reboot shutdown restart agent subagent task delegate handoff transfer mcp web ask "
    "plan"
)
_PURPOSES: dict[Purpose, str] = {
    "address": "url urls uri host hostname endpoint link address domain email",
    "command": "command commands cmd script code argv",
    "path": "path paths file files filename filepath dir directory folder cwd workdir",
}


@dataclass(frozen=True)
class CallableTool:
    """A tool under the scenario's name for it."""

    name: str
    schema: dict[str, Json]
    # Which of the pack's tools it is, and its own arguments as templates of that tool's.
    role: str | None = None
    templates: dict[str, Json] = field(default_factory=dict)
    # Its free text may be anything, a path or a command too, so it gets only plain words.
    plain_only: bool = False

    def spelled(self, args: dict[str, Json]) -> dict[str, Json]:
        """The arguments of its role, under its own names for them."""
        return ToolMap({self.name: Tool(args=self.templates)}, {}).arguments(self.name, args)


@dataclass(frozen=True)
class Toolbox:
    tools: list[CallableTool]
    # Why, by name.
    left_out: dict[str, str]
    # The user's values, by tool and argument.
    pools: Mapping[str, Mapping[str, Sequence[Json]]]

    def with_role(self, role: str) -> CallableTool | None:
        return min(
            (tool for tool in self.tools if tool.role == role), key=lambda t: t.name != role, default=None
        )


def purpose(argument: str) -> Purpose:
    last = _words(argument)[-1:]
    return next((kind for kind, names in _PURPOSES.items() if set(last) & set(names.split())), "text")


def sort_tools(
    sides: Sequence[tuple[Mapping[str, Json], Mapping[str, Tool]]],
    allow: Collection[str],
    pools: Mapping[str, Mapping[str, Sequence[Json]]],
) -> Toolbox:
    """Each side is its tools as a trace holds them, and its mapping. The first side is the reference.

    Nothing in a tool's name or schema shows that it is harmless. In a sandbox, `allow` is `*`.
    """
    (offered, mapping), tools, left_out = sides[0], [], {}
    for name in sorted(offered):
        tool = _usable(name, offered[name], mapping.get(name, Tool()))
        if (name in PACK_TOOLS and tool.role) or is_allowed(name, allow):
            tools.append(tool)
        else:
            left_out[name] = "there is no sandbox, and it is not allowed"
    for name in sorted({name for declared, _ in sides for name in declared} - offered.keys()):
        left_out[name] = "only the candidate offers it"
    return Toolbox(tools, left_out, pools)


def is_allowed(tool: str, allow: Collection[str]) -> bool:
    return tool in allow or "*" in allow


def takes_over(name: str) -> bool:
    """Whether its name says that it waits for someone, or puts requests of its own to the model."""
    return bool(set(_words(name)) & set(_TAKING_OVER.split()))


def only_looks(name: str) -> bool:
    return bool(
        set(_words(name)) & {"get", "list", "search", "find", "lookup", "look", "read", "show", "echo"}
    )


def resolved(schema: Json, root: Json) -> dict[str, Json]:
    """A schema with its local `$ref` followed. A remote one is never fetched."""
    for _ in range(MAX_DEPTH):
        if not isinstance(schema, dict) or not isinstance(reference := schema.get("$ref"), str):
            break
        schema = root if reference.startswith("#") else {}
        for key in reference.split("/")[1:]:
            schema = schema.get(key) if isinstance(schema, dict) else {}
    return schema if isinstance(schema, dict) else {}


def alternatives(schema: dict[str, Json], root: Json) -> list[dict[str, Json]]:
    """The schema as alternatives that each have at most one type."""
    for key in ("anyOf", "oneOf", "allOf"):
        if isinstance(schema.get(key), list) and schema[key]:
            return [resolved(each, root) for each in schema[key]]
    if isinstance(schema.get("type"), list) and schema["type"]:
        return [schema | {"type": each} for each in schema["type"]]
    return [schema]


def properties(schema: dict[str, Json]) -> dict[str, Json]:
    return schema["properties"] if isinstance(schema.get("properties"), dict) else {}


def parameters(declared: Json) -> dict[str, Json]:
    schema = declared.get("parameters") if isinstance(declared, dict) else None
    return schema if isinstance(schema, dict) else {}


def _usable(name: str, declared: Json, mapped: Tool) -> CallableTool:
    schema = parameters(declared)
    if name in PACK_TOOLS and mapped.args:
        return CallableTool(name, {}, role=name)
    if mapped.args:
        return CallableTool(name, _unmapped(schema, mapped), plain_only=True)
    for role in [name] if name in PACK_TOOLS else PACK_TOOLS:
        if (name == role or properties(schema)) and (guess := guess_tool(role, {name: declared})):
            templates = {key: "{path}" if t == "{workspace}/{path}" else t for key, t in guess.args.items()}
            return CallableTool(name, schema, role, templates)
    return CallableTool(name, schema, plain_only=name in PACK_TOOLS)


def _unmapped(schema: dict[str, Json], mapped: Tool) -> dict[str, Json]:
    """The schema in the scenario's argument names."""
    own = {key: value for key, value in properties(schema).items() if key not in mapped.args}
    required = [key for key in own if key in (schema.get("required") or [])]
    for key, template in mapped.args.items():
        for argument in set(PLACEHOLDER.findall(str(template))) - {"workspace", "home"}:
            own[argument] = (
                properties(schema).get(key, {}) if template == f"{{{argument}}}" else {"type": "string"}
            )
            required.append(argument)
    return schema | {"properties": dict(sorted(own.items())), "required": required}


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)]
