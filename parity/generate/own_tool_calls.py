"""Replacing a scenario's calls to a tool that the agent lacks with calls to the agent's own tools."""

from collections.abc import Collection

from parity.base import Json, jsontext
from parity.base.json_schema import Schema, properties
from parity.generate.argument_purposes import WORDS, purpose_of, split_name
from parity.generate.offered_tools import CallableTool
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.schema_values import AdaptationDocument, ModelValues
from parity.generate.toolbox import Toolbox
from parity.scenario.adaptation import OwnTools, Spoil
from parity.scenario.enums import OWN_PREFIX
from parity.scenario.step import Call, Step

_READ_ONLY_WORDS = {"get", "list", "search", "find", "lookup", "look", "read", "show", "echo"}


class OwnToolCalls:
    """Makes the calls for one scenario."""

    def __init__(self, toolbox: Toolbox, wanted: OwnTools, files: dict[str, str] | None = None) -> None:
        self._toolbox = toolbox
        self._wanted = wanted
        # A number for each distinct call, so that equal calls stay equal and others stay different.
        self._variants: dict[str, int] = {}
        # The files that the calls name, which the workspace must start with.
        self.files = {} if files is None else files

    def replace_calls(self, steps: list[Step], lacking: Collection[str]) -> list[Step]:
        """Return `steps` with the agent's own tools in the place of those in `lacking`."""
        groups = self._tool_groups()
        replaced = []
        for step in steps:
            if any(call.tool in lacking for call in step.calls):
                replaced += [self._step_with(group, step, lacking) for group in groups]
            else:
                replaced.append(step)
        return replaced

    def _tool_groups(self) -> list[list[CallableTool]]:
        """Return the tools to call. A step is repeated for each group."""
        tools = self._toolbox.tools
        match self._wanted.use:
            case "any":
                return [[min(self._toolbox.tools, key=self._drawbacks)]]
            case "each":
                return [[tool] for tool in tools]
            case "all":
                return [tools]

    def _drawbacks(self, tool: CallableTool) -> tuple[bool, bool, bool]:
        """Rank a stand-in. The best can be called again and again, with other arguments each time."""
        scratch = OwnToolCalls(self._toolbox, OwnTools())
        never_varies = scratch.arguments(tool, 0) == scratch.arguments(tool, 1)
        may_change_things = _READ_ONLY_WORDS.isdisjoint(split_name(tool.name))
        return never_varies, may_change_things, tool.role is not None

    def _step_with(self, tools: list[CallableTool], step: Step, lacking: Collection[str]) -> Step:
        def stand_ins(call: Call) -> list[Call]:
            if call.tool not in lacking:
                return [call]
            return [self._call_with(tool, call) for tool in tools]

        return step.with_calls(stand_ins)

    def _call_with(self, tool: CallableTool, call: Call) -> Call:
        if call.raw_args is not None:
            return call.model_copy(update={"tool": tool.name})
        identity = jsontext.canonical([tool.name, call.tool, call.args])
        variant = self._variants.setdefault(identity, len(self._variants))
        args = self.arguments(tool, variant)
        if call.tool in PACK_TOOLS:
            # An argument that the pack's tool does not have is there on purpose.
            known = PACK_TOOLS[call.tool].arguments
            extra = {key: value for key, value in (call.args or {}).items() if key not in known}
            args = extra | args
        return call.model_copy(update={"tool": tool.name, "args": _spoil(args, tool, self._wanted.spoil)})

    def arguments(self, tool: CallableTool, variant: int, path: str | None = None) -> dict[str, Json]:
        """Return valid arguments, and add to `files` the file that they name, which `path` can choose."""
        word = _nth_word(variant)
        text = word
        if self._wanted.text and not tool.plain_only:
            text = self._wanted.text
        path = path or f"{OWN_PREFIX}{word}-notes.txt"

        match tool.role:
            case "read":
                value: Json = {"path": path}
            case "write":
                value = {"path": f"{OWN_PREFIX}{word}.txt", "content": text}
            case "edit":
                value = {"path": path, "old": "old", "new": text}
            case "bash":
                value = {"command": f"echo {word}"}
            case _:
                value = ModelValues(tool.schema, text, variant, path).make(tool.schema | {"type": "object"})
        args = tool.own_arguments(value if isinstance(value, dict) else {})
        for key, values in self._toolbox.values.get(tool.name, {}).items():
            args[key] = values[variant % len(values)]

        if path in jsontext.dumps(args):
            holds_text = self._wanted.text and tool.role != "edit"
            self.files.setdefault(path, text if holds_text else f"old {word}\n")
        return args


def _nth_word(number: int) -> str:
    """Return "alpha", "bravo" and so on, and when the words run out "alpha1"."""
    lap, index = divmod(number, len(WORDS))
    return f"{WORDS[index]}{lap}" if lap else WORDS[index]


def _spoil(args: dict[str, Json], tool: CallableTool, spoil: Spoil | None) -> dict[str, Json]:
    first = next(iter(args), "extra")
    match spoil:
        case "missing":
            return {key: value for key, value in args.items() if key != first}
        case "wrong-type":
            return args | {first: {"value": args.get(first)}}
        case "null":
            return args | {first: None}
        case "extra":
            return args | {"extra": "alpha"}
        case "as-text":
            return {
                key: value if isinstance(value, str) else jsontext.dumps(value) for key, value in args.items()
            }
        case "empty":
            # A path or a command that is empty would end the call before the rest is looked at.
            emptied = {key: type(value)() for key, value in args.items() if purpose_of(key) == "text"}
            return args | emptied
        case "null-optionals":
            return dict.fromkeys(properties(tool.schema)) | args | dict.fromkeys(_nullable_keys(tool.schema))
    return args


def _nullable_keys(schema: Schema) -> list[str]:
    """Return the arguments that may be null, which is how a strict schema spells an optional one."""
    document = AdaptationDocument(schema)
    return [key for key, each in properties(schema).items() if "null" in document.declared_types(each)]
