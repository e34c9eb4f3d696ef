"""The tools that one agent offers its model, as the suite, the fuzzer and the doctor all read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from parity.base import Json
from parity.base.json_schema import Schema, object_at, properties, required_names
from parity.base.patterns import PLACEHOLDER
from parity.config.agent import Tool
from parity.generate.argument_purposes import split_name
from parity.generate.pack_tools import PACK_TOOLS, guess_tool
from parity.model.tool_mapping import ToolMap


@dataclass(frozen=True)
class CallableTool:
    """A tool under the scenario's name for it, with what is needed to make up a call to it."""

    name: str
    schema: Schema
    # Which of the pack's tools it is, and its own arguments as templates of that tool's.
    role: str | None = None
    templates: dict[str, Json] = field(default_factory=dict)
    # Its free text may be anything, a path or a command too, so it gets only plain words.
    plain_only: bool = False
    # For one of the pack's tools that the config maps: the schema of the arguments that the mapping leaves.
    unmapped: Schema = field(default_factory=dict)
    # The schema of the arguments that only the candidate's tool of this name has.
    added: Schema = field(default_factory=dict)
    # The argument that takes a Python program.
    program: str | None = None

    @property
    def open_schema(self) -> Schema:
        """The schema of the arguments that a scenario can give as they are."""
        return self.schema or self.unmapped

    def own_arguments(self, args: dict[str, Json]) -> dict[str, Json]:
        """Return the arguments of the tool's role under the tool's own names for them."""
        return ToolMap({self.name: Tool(args=self.templates)}, {}).arguments(self.name, args)


@dataclass(frozen=True)
class OfferedTools:
    # Each tool's declaration by the scenario's name for it, which is how a trace and a request hold them.
    declared: Mapping[str, Json]
    # The `tools` table of the agent's config.
    mapping: Mapping[str, Tool] = field(default_factory=dict)

    @property
    def own_names(self) -> list[str]:
        """The names that the agent itself gives its tools."""
        return sorted({self._mapping_of(name).name or name for name in self.declared})

    @property
    def misnamed(self) -> list[str]:
        """The tools that the config maps and the agent does not offer."""
        return [name for name in self.mapping if name not in self.declared]

    def missing_mapping(self, pack_tool: str) -> Tool | None:
        """Return the mapping that the config still needs for one of the pack's tools.

        That is an empty mapping if the tool works as things are, and None if the agent has no such tool.
        """
        if pack_tool in self.mapping:
            return Tool() if pack_tool in self.declared else None
        unmapped = {name: tool for name, tool in self.declared.items() if name not in self.mapping}
        return guess_tool(pack_tool, unmapped)

    def callable(self, name: str) -> CallableTool:
        declaration = self.declared[name]
        schema = object_at(declaration, "parameters")
        mapping = self._mapping_of(name)
        is_pack_name = name in PACK_TOOLS
        if mapping.args and is_pack_name:
            left = {key: each for key, each in properties(schema).items() if key not in mapping.args}
            return CallableTool(name, {}, role=name, unmapped=schema | {"properties": left})
        if mapping.args:
            return CallableTool(name, _in_scenario_names(schema, mapping), plain_only=True)

        roles = []
        if is_pack_name:
            roles = [name]
        elif properties(schema):
            roles = list(PACK_TOOLS)
        for role in roles:
            guess = guess_tool(role, {name: declaration})
            if guess:
                templates = {key: _relative(template) for key, template in guess.args.items()}
                return CallableTool(name, schema, role, templates)
        program = _program_argument(name, declaration)
        return CallableTool(name, schema, plain_only=is_pack_name, program=program)

    def _mapping_of(self, name: str) -> Tool:
        return self.mapping.get(name, Tool())


def _program_argument(name: str, declaration: Json) -> str | None:
    if "python" not in f"{name} {declaration}".lower():
        return None
    arguments = properties(object_at(declaration, "parameters"))
    return next((key for key in arguments if split_name(key)[-1:] in (["code"], ["script"])), None)


def _relative(template: Json) -> Json:
    """Take the workspace off a path, since a scenario is written before it has one."""
    return "{path}" if template == "{workspace}/{path}" else template


def _in_scenario_names(schema: Schema, mapping: Tool) -> Schema:
    """Return the schema of the arguments that a scenario gives to a mapped tool."""
    declared = properties(schema)
    arguments = {key: value for key, value in declared.items() if key not in mapping.args}
    required = [key for key in arguments if key in required_names(schema)]
    for key, template in mapping.args.items():
        for argument in set(PLACEHOLDER.findall(str(template))) - {"workspace", "home"}:
            is_only_renamed = template == f"{{{argument}}}"
            arguments[argument] = declared.get(key, {}) if is_only_renamed else {"type": "string"}
            required.append(argument)
    return schema | {"properties": dict(sorted(arguments.items())), "required": required}
