"""The calls with which one tool is tried: a sound one, and one for each other value of each argument."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from parity.base import Json, jsontext
from parity.base.json_schema import Schema, bound, listed_values, properties, required_names, type_name
from parity.base.word_diff import literal_regex
from parity.generate.app_map import MappedAgent
from parity.generate.argument_purposes import harmless_values
from parity.generate.known_values import FreshId, KnownValues
from parity.generate.own_tool_calls import OwnToolCalls
from parity.generate.schema_values import AdaptationDocument, ModelValues
from parity.generate.toolbox import Toolbox
from parity.scenario.adaptation import OwnTools
from parity.scenario.enums import OWN_PREFIX
from parity.scenario.step import Call, Step, Take

_KNOWN_VALUES_AN_ARGUMENT = 8
_MAX_ENUM_VALUES = 64
# An option to read from some line, or to replace all, shows only on a file with several lines alike.
_NAMED_FILE = f"{OWN_PREFIX}lines.txt"
_FILE_TEXT = "old one\nold two\nthree\nfour\n"


class CallVariants:
    """Makes the calls to one of an agent's tools. Each comes as the steps that it takes."""

    def __init__(
        self,
        agent: MappedAgent,
        toolbox: Toolbox,
        name: str,
        known: KnownValues | None,
        files: dict[str, str],
    ) -> None:
        """`files` gains those that the calls name.

        Without `known` values the agent could do harm, and only the sound call is made.
        """
        [self._tool] = [tool for tool in toolbox.tools if tool.name == name]
        self.has_role = self._tool.role is not None
        self._agent = agent
        self._toolbox = toolbox
        self._known = known
        self._files = files
        self._calls = OwnToolCalls(toolbox, OwnTools(), files)
        self._schema = self._tool.open_schema
        self._document = AdaptationDocument(self._schema)

    def sound(self, variant: int = 0) -> Step:
        """Return the call that is the most likely to get past the tool's checks."""
        return self._step(self._sound_arguments(variant))

    def choices(self) -> Iterator[Step]:
        """Yield a call for each value of each argument that takes one of a list, such as an agent's name."""
        if self._known is None or self.has_role:
            return
        sound = self._sound_arguments(0)
        for name, node in properties(self._schema).items():
            listed = self._given_by_user.get(name) or self._listed_in(node)
            for value in listed or self._known.choices(self._agent, self._tool.name, name):
                yield self._step(sound | {name: value})

    def others(self, shared_arguments: Collection[str] | None = None) -> Iterator[list[Step]]:
        """Yield the other calls. With `shared_arguments`, only those arguments are varied."""
        # A shell's options are for waiting and for the background, which only race.
        if self._known is None or self._tool.role == "bash":
            return
        sound = self._sound_arguments(0)
        fixed = sound if self.has_role else self._given_by_user
        values = {
            name: self._values_for(name, node)
            for name, node in properties(self._schema).items()
            if name not in fixed and (shared_arguments is None or name in shared_arguments)
        }
        optional = [name for name in values if self._is_optional(name)]
        changes = [{name: values[name][0] for name in optional}]
        # Each argument has its turn before any has its next, in case there is no room for all.
        for rank in range(max(map(len, values.values()), default=0)):
            changes += [{name: each[rank]} for name, each in values.items() if rank < len(each)]
        changes += [{name: value} for name, each in self._given_by_user.items() for value in each]

        seen = {jsontext.canonical(sound)}
        for change in changes:
            if jsontext.canonical(sound | change) not in seen:
                seen.add(jsontext.canonical(sound | change))
                yield self._on_a_new_file(change) if self.has_role else [self._step(sound | change)]
        for name in values:
            source = self._known.fresh_id(self._agent, self._tool.name, name)
            if source:
                yield self._with_fresh_id(sound, name, source)

    def _sound_arguments(self, variant: int) -> dict[str, Json]:
        arguments = self._calls.arguments(self._tool, variant)
        if self._known is None or self._tool.role:
            return arguments
        for name in [name for name in arguments if name not in self._given_by_user]:
            node = properties(self._schema).get(name)
            if name not in required_names(self._schema):
                del arguments[name]
            elif self._is_optional(name):
                arguments[name] = None
            elif variant == 0:
                arguments[name] = self._values_for(name, node)[0]
        return arguments

    @property
    def _given_by_user(self) -> Mapping[str, Sequence[Json]]:
        return self._toolbox.values.get(self._tool.name, {})

    def _is_optional(self, name: str) -> bool:
        """A strict schema requires every argument, and lets the optional ones be null."""
        node = properties(self._schema).get(name)
        return name not in required_names(self._schema) or "null" in self._document.declared_types(node)

    def _values_for(self, name: str, node: Json, depth: int = 0) -> list[Json]:
        """Return at least one value for an argument, the likeliest first."""
        outer = self._document.resolve(node)
        options = self._options_of(node)
        schema = outer | options[0] if options else outer
        made = ModelValues(self._schema, "alpha", path=_NAMED_FILE).make(node, name, 1)
        listed = self._listed_in(node)
        if listed:
            return listed
        match type_name(schema):
            case "boolean":
                return [True, False]
            case "array" if depth < 2:
                return [[item] for item in self._values_for(name, schema.get("items"), depth + 1)]
            case "object" if depth < 2 and isinstance(made, dict):
                inner = {
                    key: self._values_for(key, each, depth + 1) for key, each in properties(schema).items()
                }
                likeliest = {key: each[0] for key, each in inner.items()}
                return [
                    likeliest,
                    *(likeliest | {key: value} for key in inner for value in inner[key][1:]),
                    made,
                ]
        known = islice(self._known_values(name, schema), _KNOWN_VALUES_AN_ARGUMENT)
        return [*known, made]

    def _options_of(self, node: Json) -> list[Schema]:
        alternatives = self._document.alternatives(self._document.resolve(node))
        return [each for each in alternatives if type_name(each) != "null"]

    def _listed_in(self, node: Json) -> list[Json]:
        listed = [value for each in self._options_of(node) for value in listed_values(each) or []]
        return harmless_values(listed)[:_MAX_ENUM_VALUES]

    def _known_values(self, name: str, schema: Schema) -> Iterator[Json]:
        assert self._known is not None
        where = (self._agent, self._tool.name, name, schema)
        if type_name(schema) == "string" and not self._tool.role:
            yield from self._known.texts(*where)
        elif type_name(schema) in ("integer", "number"):
            known = [] if self._tool.role else self._known.numbers(*where)
            for number in [*known, 3, 2, 0]:
                is_in_range = bound(schema, "minimum", number) <= number <= bound(schema, "maximum", number)
                if is_in_range and (type_name(schema) == "number" or isinstance(number, int)):
                    yield number

    def _on_a_new_file(self, change: dict[str, Json]) -> list[Step]:
        """Return a call of a file tool, and ahead of an edit the read on which many agents insist."""
        path = f"{OWN_PREFIX}lines-{len(self._files)}.txt"
        self._files[path] = _FILE_TEXT
        steps = [self._step(self._calls.arguments(self._tool, 0, path) | change)]
        read = self._toolbox.with_role("read")
        if read and self._tool.role == "edit":
            steps.insert(0, Step(calls=[Call(tool=read.name, args=self._calls.arguments(read, 0, path))]))
        return steps

    def _with_fresh_id(self, sound: dict[str, Json], name: str, source: FreshId) -> list[Step]:
        giver = CallVariants(self._agent, self._toolbox, source.tool, self._known, self._files)
        take = Take(regex=rf"""\b{literal_regex(source.key)}\W{{1,4}}([\w-]{{26,36}})\b""")
        step = self._step(sound | {name: "{fresh_id}"})
        return [giver.sound(), step.model_copy(update={"take": {"fresh_id": take}})]

    def _step(self, arguments: dict[str, Json]) -> Step:
        if _NAMED_FILE in jsontext.dumps(arguments):
            self._files[_NAMED_FILE] = _FILE_TEXT
        return Step(calls=[Call(tool=self._tool.name, args=arguments)])
