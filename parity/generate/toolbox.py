"""Which tools of a pair of agents may be given calls that `parity` makes up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from parity.base import Json
from parity.base.json_schema import properties
from parity.generate.offered_tools import CallableTool, OfferedTools
from parity.generate.pack_tools import PACK_TOOLS

# The values that the user gives, by tool and argument.
UserValues = Mapping[str, Mapping[str, Sequence[Json]]]


@dataclass(frozen=True)
class Toolbox:
    tools: list[CallableTool]
    # Why each other tool is not called, by its name.
    left_out: dict[str, str]
    values: UserValues

    def with_role(self, role: str) -> CallableTool | None:
        """Return the tool that does the job of one of the pack's, and prefer one of the same name."""
        tools = [tool for tool in self.tools if tool.role == role]
        return min(tools, key=lambda tool: tool.name != role, default=None)

    def without(self, names: Collection[str]) -> "Toolbox":
        return replace(self, tools=[tool for tool in self.tools if tool.name not in names])


def make_toolbox(offers: Sequence[OfferedTools], allow: Collection[str], values: UserValues) -> Toolbox:
    """Choose the reference's tools that may be called. The reference's offer is the first.

    Nothing in a tool's name or schema shows that it is harmless. In a sandbox, `allow` holds `*`.
    """
    reference, *others = offers
    tools = []
    left_out = {}
    for name in sorted(reference.declared):
        tool = reference.callable(name)
        if (name in PACK_TOOLS and tool.role) or is_allowed(name, allow):
            tools.append(_with_added_arguments(tool, others))
        else:
            left_out[name] = "there is no sandbox, and it is not allowed"
    for other in others:
        for name in sorted(other.declared.keys() - reference.declared.keys()):
            left_out[name] = "only the candidate offers it"
    return Toolbox(tools, left_out, values)


def _with_added_arguments(tool: CallableTool, others: Sequence[OfferedTools]) -> CallableTool:
    for other in others:
        schema = other.callable(tool.name).open_schema if tool.name in other.declared else {}
        added = {
            key: each for key, each in properties(schema).items() if key not in properties(tool.open_schema)
        }
        if added:
            return replace(tool, added=schema | {"properties": added})
    return tool


def is_allowed(tool: str, allow: Collection[str]) -> bool:
    return tool in allow or "*" in allow
