"""A scenario's calls, made with the tools that an agent has."""

from collections.abc import Collection, Iterator

from parity.base import Json, jsontext
from parity.generate.callable_tools import (
    WORDS,
    CallableTool,
    Toolbox,
    alternatives,
    only_looks,
    properties,
    purpose,
    resolved,
)
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.schema_values import Sampler
from parity.scenario.adapting import OwnTools, Spoil
from parity.scenario.kinds import OWN_PREFIX
from parity.scenario.step import Call, Step

_MOST_TOOLS = 32
_FILE = "notes.txt"


class OwnCalls:
    def __init__(self, toolbox: Toolbox, wanted: OwnTools) -> None:
        self._toolbox, self._wanted = toolbox, wanted
        # Calls that were alike stay alike, and others stay apart.
        self._numbers: dict[str, int] = {}
        # Those that the calls name, which the workspace must start with.
        self.files: dict[str, str] = {}

    def steps(self, steps: list[Step], lacking: Collection[str]) -> Iterator[Step]:
        tools = self._toolbox.tools[:_MOST_TOOLS]
        match self._wanted.use:
            case "any":
                rounds = [[min(self._toolbox.tools, key=self._unfitness)]]
            case "each":
                rounds = [[tool] for tool in tools]
            case "all":
                rounds = [tools]
        for step in steps:
            if not any(call.tool in lacking for call in step.calls):
                yield step
                continue
            for used in rounds:
                calls: list[Call] = []
                for call in step.calls:
                    calls += [self._instead(call, tool) for tool in used] if call.tool in lacking else [call]
                yield step.model_copy(update={"calls": calls})

    def _unfitness(self, tool: CallableTool) -> tuple[bool, bool, bool]:
        """The best stand-in can be called again and again, with other arguments each time."""
        one, other = (OwnCalls(self._toolbox, OwnTools())._arguments(tool, number) for number in (0, 1))
        return one == other, not only_looks(tool.name), tool.role is not None

    def _instead(self, call: Call, tool: CallableTool) -> Call:
        if call.raw_args is not None:
            return call.model_copy(update={"tool": tool.name})
        key = jsontext.canonical([tool.name, call.tool, call.args])
        args = self._arguments(tool, self._numbers.setdefault(key, len(self._numbers)))
        if call.tool in PACK_TOOLS:
            # An argument that the pack's tool does not have is there on purpose.
            args = {k: v for k, v in (call.args or {}).items() if k not in PACK_TOOLS[call.tool][1]} | args
        return call.model_copy(update={"tool": tool.name, "args": _spoilt(args, tool, self._wanted.spoil)})

    def _arguments(self, tool: CallableTool, number: int) -> dict[str, Json]:
        rounds, at = divmod(number, len(WORDS))
        word = WORDS[at] + (str(rounds) if rounds else "")
        text = word if tool.plain_only else self._wanted.text or word
        path = f"{OWN_PREFIX}{word}-{_FILE}"
        by_role: dict[str | None, dict[str, Json]] = {
            "read": {"path": path},
            "write": {"path": f"{OWN_PREFIX}{word}.txt", "content": text},
            "edit": {"path": path, "old": "old", "new": text},
            "bash": {"command": f"echo {word}"},
        }
        sampler = Sampler(tool.schema, text, number, path)
        args = by_role.get(tool.role) or sampler.sample(tool.schema | {"type": "object"})
        args = tool.spelled(args if isinstance(args, dict) else {})
        args |= {
            key: pool[number % len(pool)] for key, pool in self._toolbox.pools.get(tool.name, {}).items()
        }
        if path in jsontext.dumps(args):
            self.files[path] = text if self._wanted.text and tool.role != "edit" else f"old {word}\n"
        return args


def _spoilt(args: dict[str, Json], tool: CallableTool, spoil: Spoil | None) -> dict[str, Json]:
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
            return {key: type(value)() if purpose(key) == "text" else value for key, value in args.items()}
        case "null-optionals":
            return dict.fromkeys(properties(tool.schema)) | args | dict.fromkeys(_nullable(tool.schema))
    return args


def _nullable(schema: dict[str, Json]) -> Iterator[str]:
    """A strict schema requires every argument, and spells an optional one so."""
    for key, inner in properties(schema).items():
        if any(each.get("type") == "null" for each in alternatives(resolved(inner, schema), schema)):
            yield key
